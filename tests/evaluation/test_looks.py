"""Stopping early: the bounds, the verdicts at each look, and which bots rest."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import multivariate_normal

from benchmarks.savings.measuring import measure
from benchmarks.savings.replay import Replay
from benchmarks.savings.running import Plan, run
from benchmarks.savings.sizing import Model
from benchmarks.savings.worlds import Live, Static
from evaluation.looks import decided_bots, narrow_bots
from evaluation.report import build_report
from evaluation.sequential import LOOKS, bound, level_at, repeated_p
from evaluation.simulation import DBDC3_LIKE, MEENA_LIKE
from evaluation.study import UNKNOWN_RATER, BotFacts, Replies, Study, Votes

EACH_LOOK = range(1, LOOKS + 1)
STAGE = 100  # contexts
EARLY = Plan(settles=True, stops_early=True)


def staged(*bots, look, rested=None, looks=None):
    """Each bot is its number of good replies in each stage. Bots are good on different contexts, where they can be."""
    rested, looks = rested or {}, looks or {}
    rows = [
        (bot, stage * STAGE + place, (place + 50 * bot) % STAGE < good)
        for bot, stages in enumerate(bots)
        for stage, good in enumerate(stages)
        for place in range(STAGE)
    ]
    bot, context, yes = np.array(rows, dtype=np.int64).reshape(-1, 3).T
    item = np.arange(len(rows))
    facts = [BotFacts(str(at), look=(looks | rested).get(at, look), rests=at in rested) for at in range(len(bots))]
    votes = Votes(item, np.full(len(item), UNKNOWN_RATER), yes * 1.0, yes * 1.0)
    replies = Replies(item, bot, item, context, stage=1 + context // STAGE)
    return Study("test", "Test", True, facts, replies, votes, looks_taken=look)


def ssa_rows(study):
    return [row for row in build_report(study)["comparisons"] if row["target"] == "ssa"]


def test_the_bounds_are_wang_and_tsiatis_s():
    assert [bound(look, 0.05) for look in EACH_LOOK] == pytest.approx([3.19, 2.69, 2.43, 2.26, 2.14], abs=0.005)


@pytest.mark.parametrize("alpha", [0.05, 0.05 / 6, 0.2])
def test_equal_bots_cross_a_bound_with_probability_alpha(alpha):
    bounds, looks = np.array([bound(look, alpha) for look in EACH_LOOK]), np.array(EACH_LOOK)
    z = np.random.default_rng(0).normal(size=(200_000, LOOKS)).cumsum(axis=1) / looks**0.5
    assert (abs(z) >= bounds).any(axis=1).mean() == pytest.approx(alpha, abs=3 * (alpha / len(z)) ** 0.5)
    together = multivariate_normal(cov=np.minimum.outer(looks, looks) / np.outer(looks, looks) ** 0.5, seed=0)
    assert 1 - together.cdf(bounds, lower_limit=-bounds) == pytest.approx(alpha, abs=1e-4)


def test_the_repeated_p_is_the_alpha_whose_bound_is_just_reached():
    for look, alpha in product(EACH_LOOK, (0.2, 0.05, 0.001)):
        assert repeated_p(level_at(look, alpha), look) == pytest.approx(alpha, rel=1e-6)
    for look in EACH_LOOK:
        repeated = [repeated_p(p, look) for p in [0, *(2 * ndtr(-np.linspace(36, 0, 100)))]]
        assert repeated == sorted(repeated)
        assert repeated[-1] == pytest.approx(1)


@pytest.mark.parametrize("power", [0.8, 0.9])
def test_the_size_factor_keeps_the_power(power):
    model = Model(difference=0.05, a=0.3, b=0, df=np.inf)
    size = round(1.15 * model.size(power, stops_early=False))
    assert model.power(size, stops_early=True) == pytest.approx(power, abs=0.012)


def test_the_verdict_and_the_interval_agree_at_every_look():
    verdicts = set()
    for look, good in product(EACH_LOOK, range(20, 50, 3)):
        for row in build_report(staged([50] * look, [good] * look, look=look))["comparisons"]:
            assert (row["p"] < 0.05) == (row["difference"]["low"] > 0)
            verdicts.add((look, row["p"] < 0.05))
    assert len(verdicts) == 2 * LOOKS


@pytest.mark.parametrize(
    ("first", "second", "resting"),
    [
        ([50], [15], {0, 1}),
        ([50], [25], set()),  # z = 3.0 is enough at any later look
        ([50, 50], [25, 25], {0, 1}),
        ([50], [50], set()),  # the first look never gives up
        ([50, 50], [50, 48], {0, 1}),
        ([50, 50], [50, 42], set()),  # z = 0.6
        ([50, 50, 50], [50, 42, 48], {0, 1}),  # z = 0.6 again, a look later
    ],
)
def test_two_bots_rest_when_their_difference_is_shown_or_given_up(first, second, resting):
    assert decided_bots(staged(first, second, look=len(first)), {0, 1}) == resting


def test_labels_ahead_of_a_look_wait_for_their_own():
    assert decided_bots(staged([50, 100], [50, 0], look=1), {0, 1}) == set()


def test_only_bots_with_an_open_comparison_go_on():
    assert decided_bots(staged([50], [45], [0], look=1), {0, 1, 2}) == {2}
    assert decided_bots(staged([50], [45], [0], [100], look=1), {0, 1, 2}) == {2}
    study = staged([50, 50], [45, 10], [0], look=2, rested={2: 1})
    assert decided_bots(study, {0, 1}) == {0, 1}


def test_a_comparison_is_decided_only_after_holm_s_correction():
    assert decided_bots(staged([50], [22], look=1), {0, 1}) == {0, 1}
    study = staged([50], [22], [22], [22], look=1)
    assert ssa_rows(study)[0]["p_raw"] < 0.05 < ssa_rows(study)[0]["p"]
    assert 1 not in decided_bots(study, {0, 1, 2, 3})


def test_nothing_is_decided_without_a_rival_a_look_or_labels():
    assert decided_bots(staged([50], look=1), {0}) == set()
    assert decided_bots(staged([100], [0], look=0), {0, 1}) == set()
    assert decided_bots(staged([100], [0], [], look=1), {0, 1, 2}) == set()
    assert decided_bots(staged([], [], look=2), {0, 1}) == set()


def test_what_a_look_showed_stands():
    [row] = ssa_rows(staged([50, 10], [10, 50], look=2))
    assert (row["look"], row["difference"]["value"], row["p"] < 0.05) == (1, 0.4, True)


def test_but_the_latest_figure_is_given_while_it_shows_the_difference_too():
    [row] = ssa_rows(staged([90, 50], [10, 50], look=2))
    assert (row["look"], row["difference"]["value"]) == (None, 0.4)


def test_a_pair_ends_at_the_look_where_a_bot_rested():
    study = staged([50, 50, 100], [50, 48, 0], look=2, rested={0: 2, 1: 2})
    [row] = ssa_rows(study)
    assert (row["look"], row["difference"]["value"], row["p"] > 0.05) == (2, 0.01, True)
    assert build_report(study)["looks"] == {
        "taken": 2,
        "of": 5,
        "bots": [{"name": name, "look": 2, "stopped": True} for name in "01"],
    }


def test_the_report_shows_the_look_that_decided_against_an_earlier_campaign_s_bot():
    bots, earlier = ([50, 75, 80], [45]), {1: 1}
    assert decided_bots(staged(*bots, look=3, looks=earlier), {0}) == {0}
    [row] = ssa_rows(staged(*bots, look=3, looks=earlier, rested={0: 3}))
    assert (row["look"], row["p"] < 0.05) == (3, True)


def test_a_bot_is_narrow_by_the_interval_that_the_report_gives():
    study = staged([50], [2], [], look=1)
    plain = replace(study, bots=[BotFacts(bot.name) for bot in study.bots])
    for each in (study, plain):
        score = build_report(each)["bots"][0]["ssa"]
        margin = (score["high"] - score["low"]) / 2
        assert narrow_bots(each, {0, 1, 2}, margin + 1e-6) == {0, 1}
        assert narrow_bots(each, {0, 1, 2}, margin - 1e-6) == {1}
    assert (narrow_bots(plain, {0}, 0.11), narrow_bots(study, {0}, 0.11)) == ({0}, set())


def test_equal_bots_are_seldom_told_apart_by_a_campaign_that_stops_early():
    runs = measure(Static((0.7, 0.7), DBDC3_LIKE, pool=40), EARLY, 60, range(250))
    assert runs.false_alarms.mean() <= 0.05 + 2 * (0.05 * 0.95 / 250) ** 0.5
    assert runs.score_held.mean() >= 0.95
    assert runs.looks.mean() < 4


@pytest.mark.parametrize(
    ("world", "plan"),
    [
        (Static((0.4, 0.7, 0.75), MEENA_LIKE), EARLY),
        (Static((0.6, 0.75), DBDC3_LIKE, identical=0.2), Plan(2, "mean", shares=True, stops_early=True)),
        (Live((0.6, 0.75), MEENA_LIKE), Plan(1, stops_early=True)),
        (Replay((np.random.default_rng(0).random((2, 9, 3, 30)) < 0.5) * 1.0), EARLY),
    ],
)
def test_the_benchmark_s_verdicts_are_the_report_s(world, plan):
    for seed in range(4):
        ending = run(world.study(plan, 100, seed), plan)
        assert ending.comparisons == ssa_rows(ending.study)
