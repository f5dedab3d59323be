"""Labelling until settled gives the full protocol's majorities, and leaves the other figures unbiased."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.stats import chisquare

from evaluation import ssa
from evaluation.agreement import agreement
from evaluation.design import infer_design
from evaluation.report import build_report
from evaluation.settling import chosen, is_needed, places, possible_order, raters_if_settled, votes_wanted
from evaluation.simulation import DBDC3_LIKE, MEENA_LIKE, simulate_static
from evaluation.study import Votes
from tests.evaluation.studies import Vote, study_of

ANSWERS = ((0, 0), (1, 0), (1, 1))
RATES = (0.8, 0.6)


def settled(study, raters=5):
    return replace(study, votes=chosen(study.votes, is_needed(study.votes, raters)), settled_of=raters)


def majorities(votes):
    count = np.bincount(votes.item)
    return [ssa.majority(np.bincount(votes.item, yes), count).tolist() for yes in (votes.sensible, votes.specific)]


@cache
def large():
    return simulate_static([RATES], 20_000, 5_000, spread=DBDC3_LIKE)


@pytest.mark.parametrize("raters", range(1, 10))
def test_every_sequence_of_votes_gives_the_full_majorities(raters):
    answers = np.array(list(product(ANSWERS, repeat=raters)), dtype=float).reshape(-1, 2)
    item, seat = np.divmod(np.arange(len(answers)), raters)
    votes = Votes(item, seat, *answers.T)
    needed = is_needed(votes, raters)
    assert majorities(chosen(votes, needed)) == majorities(votes)
    assert (np.diff(needed.reshape(-1, raters).astype(int)) <= 0).all()  # a settled reply stays settled
    assert needed.all() == (raters < 3)


@pytest.mark.parametrize("raters", range(1, 16))
def test_the_votes_wanted_are_just_those_that_no_answers_could_spare(raters):
    @cache
    def fewest_possible(votes, *yeses):
        if all(np.sign(2 * yes - raters) == np.sign(2 * (yes + raters - votes) - raters) for yes in yeses):
            return votes
        return min(fewest_possible(votes + 1, yeses[0] + first, yeses[1] + second) for first, second in ANSWERS)

    states = [(n, first, second) for n in range(raters + 1) for first in range(n + 1) for second in range(first + 1)]
    assert votes_wanted(raters, *np.transpose(states)).tolist() == [fewest_possible(*state) for state in states]
    assert votes_wanted(raters, raters + 2, 1, 1) == raters + 2


def test_votes_are_counted_within_their_reply_however_the_replies_interleave():
    assert places(np.array([7, 2, 7, 7, 2, 0])).tolist() == [0, 0, 1, 2, 1, 0]


def test_agreement_comes_from_the_first_votes_since_all_of_them_would_bias_it():
    full, study = build_report(large())["agreement"], settled(large())
    report = build_report(study)["agreement"]
    for question in ("sensible", "specific"):
        assert report[question] == pytest.approx(full[question], abs=0.008)
    assert agreement(study.votes.item, study.votes.sensible)["alpha"] > full["sensible"]["alpha"] + 0.025


def test_over_all_sequences_the_mean_vote_and_agreement_are_exact():
    sequences = enumerate(product(ANSWERS, repeat=5))
    study = settled(study_of([Vote(0, chat, *answers) for chat, votes in sequences for answers in votes]))
    report, naive = (build_report(replace(study, vote_rule="mean", settled_of=raters)) for raters in (5, None))
    assert report["vote_rule"] == "mean vote of the first 3 raters"
    assert [report["bots"][0][target]["value"] for target in ssa.TARGETS] == pytest.approx([2 / 3, 1 / 3, 1 / 2])
    assert report["agreement"]["sensible"]["pairs"] == pytest.approx(5 / 9)
    assert naive["bots"][0]["sensibleness"]["value"] != pytest.approx(2 / 3, abs=0.001)


@pytest.mark.parametrize("raters", [3, 4, 5, 7])
def test_the_raters_part_of_the_variance_is_the_full_protocol_s_on_average(raters):
    studies = [simulate_static([RATES], 1000, 20, raters, seed, DBDC3_LIKE) for seed in range(12)]
    full = [ssa.score(infer_design(study)).means["ssa"] for study in studies]
    short = [ssa.score(infer_design(settled(study, raters))).means["ssa"] for study in studies]
    assert [(m.value, m.of_clusters) for m in short] == [(m.value, m.of_clusters) for m in full]
    assert sum(m.of_raters for m in short) / sum(m.of_raters for m in full) == pytest.approx(1, abs=0.08)


def test_the_report_counts_the_replies_that_could_still_change():
    given = {0: [(1, 1)] * 3, 1: [(1, 1), (1, 1), (1, 0)], 2: [(0, np.nan)] * 3, 3: [(1, 1)]}
    study = study_of([Vote(0, chat, *answers) for chat, votes in given.items() for answers in votes])
    assert build_report(replace(study, settled_of=5))["settling"] == {"raters": 5, "first": 3, "unsettled": 2}
    assert build_report(study)["settling"] is None


def test_a_majority_of_more_raters_is_not_named_as_one_of_five():
    study = replace(simulate_static([RATES], 30, 20, (3, 9)), settled_of=5)
    assert build_report(study)["vote_rule"] == "majority of 3 to 9 raters"


@pytest.mark.parametrize("spread", [DBDC3_LIKE, MEENA_LIKE])
@pytest.mark.parametrize("raters", [3, 4, 5, 7, 9])
def test_settled_votes_are_recognised_and_full_ones_are_not(raters, spread):
    for seed in range(10):
        study = simulate_static([RATES], 100, 50, raters, seed, spread)
        assert (raters_if_settled(settled(study, raters).votes), raters_if_settled(study.votes)) == (raters, None)


@pytest.mark.parametrize("counts", [(2, 3), (3, 5), (3, 4, 5), (1, 2, 3, 4, 5), (2, 30), (3, 30)])
def test_numbers_of_votes_that_differ_at_random_are_not_taken_for_settling(counts):
    for seed, spread, rates in product(range(10), (DBDC3_LIKE, MEENA_LIKE), (RATES, (0.97, 0.95), (0.5, 0.1))):
        assert raters_if_settled(simulate_static([rates], 60, 50, counts, seed, spread).votes) is None


@pytest.mark.parametrize("extra", [1, 3, 25])
def test_one_reply_with_extra_votes_does_not_hide_the_rule(extra):
    votes = settled(simulate_static([RATES], 100, 50)).votes
    last = np.flatnonzero(places(votes.item) == 4)[0]
    assert raters_if_settled(chosen(votes, np.r_[: len(votes.item), [last] * extra])) == 5


def test_no_votes_are_not_settled():
    votes = study_of([]).votes
    assert (raters_if_settled(votes), possible_order(votes, 5).tolist()) == (None, [])


def test_a_possible_order_is_kept():
    votes = settled(large()).votes
    assert (possible_order(votes, 5) == np.arange(len(votes.item))).all()


@pytest.mark.parametrize("column", ["sensible", "specific", "rater"])
def test_a_sorted_table_gets_a_possible_order(column):
    votes = settled(simulate_static([RATES], 300, 50)).votes
    table = chosen(votes, np.argsort(getattr(votes, column), kind="stable"))
    order = possible_order(table, 5)
    assert (np.sort(order) == np.arange(len(order))).all()
    assert (is_needed(table, 5).all(), is_needed(chosen(table, order), 5).all()) == (False, True)


def test_each_possible_order_is_as_likely_as_any_other():
    table = study_of([Vote(0, chat, yes, yes) for chat in range(6000) for yes in (1, 1, 1, 0, 0)]).votes
    shuffled = chosen(table, possible_order(table, 5))
    by_reply = shuffled.sensible[np.argsort(shuffled.item, kind="stable")].reshape(-1, 5)
    orders, counts = np.unique(by_reply, axis=0, return_counts=True)
    assert orders[:, -1].tolist() == [1] * 6
    assert chisquare(counts).pvalue > 0.01
