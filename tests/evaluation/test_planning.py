import math
from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.plan_check import CROWDS, USUAL, sizing_of
from benchmarks.plan_rehearsal import rehearse, simulate
from evaluation import settling, ssa
from evaluation.design import infer_design
from evaluation.planning import power
from evaluation.planning.model import ONE_VOTE, PAPER, level_of, rates
from evaluation.planning.pilot import fit_pilot
from evaluation.planning.plan import build_plan, levels_of
from evaluation.records import InputError
from evaluation.sequential import FUTILITY, LOOKS, bound
from evaluation.simulation import (
    DBDC3_LIKE,
    MEENA_LIKE,
    Spread,
    simulate_interactive,
    simulate_static,
    solve_intercepts,
)

RATES = [(0.8, 0.65), (0.55, 0.3)]
MANY = 10**9


def planned(**changes):
    plan = build_plan(replace(USUAL, **changes))
    return plan, {row["key"]: row for row in plan["designs"]}


@pytest.mark.parametrize(("signal", "people"), [(2.8, 200), (3.0, 20), (3.5, 6), (1.0, 10), (1.0, 2), (2.8, 31)])
def test_power_at_one_look_is_the_noncentral_ts(signal, people):
    exact = stats.nct.sf(stats.t.isf(0.025, people - 1), people - 1, signal)
    assert power.fixed(signal, 1000, people, 0.05).power == pytest.approx(exact, abs=0.002)


@pytest.mark.parametrize(("signal", "alpha"), [(0, 0.05), (3, 0.05), (3.5, 0.05 / 6)])
def test_power_and_stopping_at_five_looks_match_random_walks(signal, alpha):
    looks = np.arange(1, LOOKS + 1)
    z = np.random.default_rng(1).normal(signal / LOOKS**0.5, 1, (200_000, LOOKS)).cumsum(axis=1) / looks**0.5
    edges, futile = np.array([[bound(int(look), alpha), FUTILITY.get(look, 0)] for look in looks]).T
    last = ((abs(z) >= edges) | (abs(z) < futile) | (looks == LOOKS)).argmax(axis=1)
    chances = power.sequential(signal, MANY, MANY, alpha)
    assert chances.power == pytest.approx((z >= edges)[np.arange(len(z)), last].mean(), abs=0.003)
    assert chances.decided == pytest.approx([(last < look).mean() for look in looks[:-1]], abs=0.004)


def test_a_bot_is_the_one_that_the_simulation_draws():
    crowd = CROWDS["Meena"]
    level = level_of(0.7, crowd, PAPER)
    for voting in (PAPER, ONE_VOTE):
        intercepts = solve_intercepts(*rates(level, crowd, voting), crowd.spread, (voting.raters,))
        assert intercepts == pytest.approx((level, level), abs=0.01)


@pytest.mark.parametrize(
    ("crowd", "key", "changes", "size"),
    [
        ("DBDC3", "paper", {}, 4000),
        ("Meena", "settled", {}, 4000),
        ("DBDC3", "mean", {}, 8000),
        ("DBDC3", "chats", {}, 3000),
        ("Meena", "mean", {"protocol": "recorded"}, 3000),
    ],
)
def test_the_report_finds_the_planned_scores_variance_and_labels(crowd, key, changes, size):
    brief = replace(USUAL, crowd=CROWDS[crowd], **changes)
    sizing = sizing_of(brief, key)
    study = simulate(sizing, size, levels_of(brief), brief.crowd, seed=3)
    means = ssa.score(infer_design(study), study.vote_rule).means["ssa"]
    assert means.value == pytest.approx(sizing.noise.scores, abs=3.5 * math.sqrt(means.variance(0)))
    assert means.variance(0, 1) == pytest.approx(sizing.variance(size), rel=0.15)
    assert len(study.votes.item) == pytest.approx(sizing.labels(size), rel=0.015)


def test_a_rehearsal_of_a_large_difference_stops_early_and_shows_it():
    sizing = sizing_of(USUAL, "mean-early")
    report = rehearse(sizing, 1000, levels_of(replace(USUAL, difference=0.25)), USUAL.crowd, seed=1)
    (row,) = (row for row in report["comparisons"] if row["target"] == "ssa")
    assert (row["look"], report["labels"]) == (1, 800) and row["p"] < 0.05


def test_designs_save_in_the_known_order_and_the_scales_convert_both_ways():
    plan, rows = planned()
    labels = [rows[key]["labels"]["expected"] for key in ("paper", "settled", "settled-early", "mean", "mean-early")]
    assert labels == sorted(labels, reverse=True) and labels[-1] < labels[0] / 2
    assert (plan["recommended"], plan["recommended_majority"]) == ("mean-early", "settled-early")
    assert rows["mean-early"]["size"] / rows["mean"]["size"] == pytest.approx(1.15, abs=0.02)
    assert rows["settled-early"]["labels"]["most"] == 2 * 5 * rows["settled-early"]["size"]
    for row in rows.values():
        assert 0.8 <= row["power"] < 0.802
        assert [point["power"] for point in row["curve"]] == sorted(point["power"] for point in row["curve"])

    mean = plan["scales"]["mean"]
    assert mean["difference"] < 4 and mean["baseline"] < 65
    again, same = planned(scale="mean", baseline=mean["baseline"] / 100, difference=mean["difference"] / 100)
    assert again["scales"]["majority"] == pytest.approx({"baseline": 70, "difference": 5}, abs=0.02)
    assert same["paper"]["size"] == pytest.approx(rows["paper"]["size"], rel=0.005)


def test_more_bots_need_holms_stricter_level():
    two, four = (sizing_of(replace(USUAL, bots=bots, crowd=CROWDS["Meena"]), "paper") for bots in (2, 4))
    ratio = ((stats.norm.isf(0.025 / 6) + stats.norm.ppf(0.8)) / (stats.norm.isf(0.025) + stats.norm.ppf(0.8))) ** 2
    assert four.least_size() / two.least_size() == pytest.approx(ratio, rel=0.06)


def test_a_small_pool_is_refused_and_the_fewest_raters_are_just_enough():
    plan, rows = planned(pool=20)
    assert plan["recommended"] is None
    assert {(row["obstacle"], row["size"]) for row in rows.values()} == {("pool", None)}
    sizing, fewest = sizing_of(USUAL, "mean"), rows["mean"]["fewest_raters"]
    assert sizing.with_pool(fewest - 1).least_size() is None
    assert sizing.with_pool(fewest).least_size() > 5 * sizing.least_size()

    limited = sizing.with_pool(40)
    size = limited.least_size()
    labels_each = limited.settings(size)["items_per_participant"] - 6
    assert 39 * labels_each < limited.labels(size) <= 40 * labels_each


def test_too_few_contexts_change_the_recommendation():
    plan, rows = planned(available=1000)
    assert (plan["recommended"], rows["mean"]["obstacle"]) == ("settled", "available")


def test_a_pilot_gives_back_the_spread_even_if_it_stopped_when_settled():
    study = simulate_static(RATES, contexts=3000, raters=150, seed=2, spread=MEENA_LIKE)
    needed = settling.chosen(study.votes, settling.is_needed(study.votes, 5))
    for pilot in (study, replace(study, votes=needed, settled_of=5)):
        fit = fit_pilot(pilot, "contexts", DBDC3_LIKE)
        context, reply, rater, chat, by_bot = astuple(fit.crowd.spread)
        assert (context, math.hypot(reply, chat), rater) == pytest.approx((1.2, math.hypot(1.7, 0.7), 0.7), rel=0.15)
        assert (by_bot, fit.assumed) == (pytest.approx(0.3, abs=0.1), ["chat"])


def test_a_pilot_measures_how_much_raters_favour_one_bot():
    study = simulate_static(RATES, contexts=3000, raters=150, seed=2, spread=replace(DBDC3_LIKE, rater_by_bot=0.8))
    assert fit_pilot(study, "contexts", DBDC3_LIKE).crowd.spread.rater_by_bot == pytest.approx(0.8, abs=0.25)


def test_a_chat_pilot_measures_chats_and_raters():
    fit = fit_pilot(simulate_interactive(RATES, 1500, 600, seed=2, spread=MEENA_LIKE), "chat", MEENA_LIKE)
    assert (fit.crowd.spread.rater, fit.crowd.spread.chat) == pytest.approx((0.7, 0.7), abs=0.12)
    assert fit.assumed == ["reply"]


def test_an_unsuitable_pilot_says_why():
    good = simulate_static(RATES, 100, 20)
    ones = np.ones(len(good.votes.item))
    for study, protocol, cause in [
        (simulate_static(RATES, 15, 20), "contexts", "It has 150 labels, 20 raters, 15 contexts"),
        (simulate_static(RATES, 100, 5), "contexts", "5 raters"),
        (simulate_static(RATES, 300, 20, votes=1), "contexts", "two raters"),
        (good, "chat", "several labelled turns"),
        (replace(good, votes=replace(good.votes, specific=ones * np.nan)), "contexts", "no SSA"),
        (replace(good, votes=replace(good.votes, sensible=ones, specific=ones)), "contexts", "same answer"),
    ]:
        with pytest.raises(InputError, match=cause):
            fit_pilot(study, protocol, DBDC3_LIKE)


@pytest.mark.parametrize("seed", range(6))
def test_a_pilot_whose_raters_are_all_alike_still_shows_its_replies_variance_and_asks_for_a_pool(seed):
    alike = Spread(context=0, reply=2, rater=0, chat=0, rater_by_bot=0)
    study = simulate_static([(0.7, 0.5), (0.5, 0.3)], 100, 30, votes=3, seed=seed, spread=alike)
    crowd = fit_pilot(study, "contexts", DBDC3_LIKE).crowd
    assert 1.4 < crowd.of_reply < 2.8 and crowd.spread.rater_by_bot > 0.1
