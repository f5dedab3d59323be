"""The vote rule `mean`, and the recheck of an earlier crowd that rests on it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from evaluation import ssa
from evaluation.design import infer_design
from evaluation.intervals import mean_interval
from evaluation.report import build_report
from evaluation.settling import chosen, is_needed
from evaluation.simulation import DBDC3_LIKE, MEENA_LIKE, mean_vote_rates, simulate_static
from evaluation.study import Recheck, Replies
from tests.evaluation.studies import Vote, study_of

RATES = (0.8, 0.6)


def report_of(study):
    return build_report(replace(study, vote_rule="mean"))


def values(bot):
    return [bot[target] and bot[target]["value"] for target in ssa.TARGETS]


def test_each_reply_weighs_the_same_and_votes_are_gated():
    report = report_of(study_of([Vote(0, 0, 1, 1), Vote(0, 0, 1, 0), Vote(0, 0, 0, 1), Vote(0, 1, 1, 1)]))
    assert values(report["bots"][0]) == pytest.approx([5 / 6, 2 / 3, 3 / 4])
    assert (report["is_mean_vote"], report["vote_rule"]) == (True, "mean vote of 1 to 3 raters")


def test_with_one_rater_it_is_the_majority():
    study = simulate_static([RATES], 50, 20, 1)
    mean, majority = report_of(study), build_report(study)
    assert mean["bots"][0]["ssa"] == pytest.approx(majority["bots"][0]["ssa"])
    assert (mean["vote_rule"], majority["is_mean_vote"]) == ("one rater's vote", False)


def test_specificity_that_was_never_asked_is_null():
    assert values(report_of(study_of([Vote(0, 0, 1), Vote(0, 0, 0)]))["bots"][0]) == [0.5, None, None]


def test_a_missing_answer_counts_as_the_bot_s_usual_one():
    votes = [Vote(0, 0, 1, 1)] * 3 + [Vote(0, 0, 1)] + [Vote(0, 1, 1, 0)]
    assert values(report_of(study_of(votes))["bots"][0])[1] == pytest.approx((3.75 / 4 + 0) / 2)


def test_with_unknown_raters_a_difference_is_the_paired_t_test():
    answers = (np.random.default_rng(0).random((2, 40, 3)) < [[[0.7]], [[0.5]]]).astype(float)
    report = report_of(study_of([Vote(bot, chat, yes, yes) for (bot, chat, _), yes in np.ndenumerate(answers)], 2))
    row, test = report["comparisons"][-1], stats.ttest_rel(*answers.mean(axis=2))
    assert row["p"] == pytest.approx(test.pvalue, rel=1e-5)
    assert (row["difference"]["low"], row["difference"]["high"]) == pytest.approx(test.confidence_interval())


@pytest.mark.parametrize("spread", [DBDC3_LIKE, MEENA_LIKE])
@pytest.mark.parametrize("votes", [1, 2, 5])
def test_it_aims_at_one_score_with_any_number_of_raters(votes, spread):
    study = simulate_static([RATES], 30_000, 30_000, votes, spread=spread, majority_of=5)
    seen = [study.votes.sensible.mean(), study.votes.specific.mean()]
    assert seen == pytest.approx(mean_vote_rates(*RATES, spread), abs=0.01)
    assert seen[0] < RATES[0] - 0.02


@pytest.mark.parametrize("settles", [False, True])
def test_its_interval_allows_for_a_small_pool_of_raters(settles):
    truth, held = np.mean(mean_vote_rates(*RATES, DBDC3_LIKE)), 0
    for seed in range(300):
        study = simulate_static([RATES], 150, 20, 5 if settles else 2, seed, DBDC3_LIKE, majority_of=5)
        if settles:
            study = replace(study, votes=chosen(study.votes, is_needed(study.votes, 5)), settled_of=5)
        score = mean_interval(ssa.score(infer_design(study), "mean").means["ssa"], 0)
        held += score["low"] <= truth <= score["high"]
    assert 0.91 <= held / 300 <= 0.985


def rechecked(seed, refusals=0.0):
    """Ten votes on each old reply: five from then, and five from a new crowd that also refuses some at random."""
    study = simulate_static([RATES], 60, 400, 10, seed, majority_of=5)
    votes, item = study.votes, np.arange(120)
    is_new = np.arange(600) % 10 >= 5
    kept = ~is_new | (np.random.default_rng([seed, 1]).random(600) >= refusals)
    votes = replace(votes, item=votes.item + 60 * is_new, sensible=votes.sensible * kept)
    recheck = Recheck("old", Replies(item, item // 60, item, item % 60), votes)
    return build_report(replace(study, rechecks=[recheck]))["rechecks"][0], votes.sensible[is_new].mean()


def test_a_recheck_shows_a_stricter_crowd_as_now_less_then():
    row, now = rechecked(0, refusals=0.3)
    sensibleness = row["sensibleness"]
    assert (row["campaign"], row["replies"], sensibleness["now"]["value"]) == ("old", 60, pytest.approx(now))
    assert sensibleness["difference"]["value"] == pytest.approx(now - sensibleness["then"]["value"])
    assert row["ssa"]["difference"]["high"] < 0 < row["ssa"]["p"] < 0.001


def test_a_recheck_seldom_blames_a_crowd_like_the_old_one():
    p = np.array([rechecked(seed)[0]["ssa"]["p"] for seed in range(120)])
    assert (p < 0.05).mean() <= 0.09
    assert 0.35 < (p < 0.5).mean() < 0.65  # unpaired replies would give far larger ones
