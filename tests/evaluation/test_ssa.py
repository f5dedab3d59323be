from dataclasses import replace
from math import nan

import krippendorff
import numpy as np
import pytest

from evaluation.report import build_report
from evaluation.simulation import simulate_interactive, simulate_static, simulate_third_party
from evaluation.study import Replies
from tests.evaluation.studies import Vote, study_of


def scores(report, bot=0):
    bot = report["bots"][bot]
    return [bot[target] and bot[target]["value"] for target in ("sensibleness", "specificity", "ssa")]


def test_the_worked_example_gives_its_scores_and_agreement():
    replies = [("11111", "11100"), ("11110", "11001"), ("11100", "00000"), ("11000", "11000")]
    votes = [
        Vote(0, chat, int(sensible[rater]), int(specific[rater]), rater)
        for chat, (sensible, specific) in enumerate(replies)
        for rater in range(5)
    ]
    report = build_report(study_of(votes))
    assert scores(report) == [0.75, 0.25, 0.5]
    assert report["agreement"] == {
        "sensible": {"alpha": pytest.approx(0.0952, abs=5e-5), "pairs": 0.60},
        "specific": {"alpha": pytest.approx(0.0604, abs=5e-5), "pairs": 0.55},
    }
    assert (report["labels"], report["raters"], report["bots"][0]["turns"]) == (20, 5, 4)


def test_a_tie_counts_half():
    assert scores(build_report(study_of([Vote(0, 0, 1, 0), Vote(0, 0, 0, 0)]))) == [0.5, 0, 0.25]


@pytest.mark.parametrize(
    ("votes", "rule"),
    [
        (1, "one rater's vote"),
        (5, "majority of 5 raters"),
        (2, "majority of 2 raters, a tie counting half"),
        ((3, 4, 5), "majority of 3 to 5 raters, a tie counting half"),
    ],
)
def test_the_vote_rule_comes_from_the_data(votes, rule):
    assert build_report(simulate_static([(0.7, 0.5)], 30, 10, votes))["vote_rule"] == rule


@pytest.mark.parametrize(
    ("simulate", "protocol"),
    [(simulate_static, "static"), (simulate_interactive, "interactive"), (simulate_third_party, "third-party")],
)
def test_the_protocol_comes_from_the_data(simulate, protocol):
    assert build_report(simulate([(0.7, 0.5)], 10, 10))["protocol"] == protocol


def test_one_vote_a_turn_from_different_people_is_not_interactive():
    votes = [Vote(0, 0, 1, rater=0, turn=0), Vote(0, 0, 1, rater=1, turn=1)]
    assert build_report(study_of(votes))["protocol"] == "third-party"


@pytest.mark.parametrize("answers", [(1, 0), (0, 0)])
def test_specificity_is_null_when_it_was_never_asked(answers):
    report = build_report(study_of([Vote(0, chat, answer) for chat, answer in enumerate(answers) for _ in range(2)]))
    assert scores(report)[1:] == [None, None]
    assert report["agreement"]["specific"] == {"alpha": None, "pairs": None}
    assert report["bots"][0]["specific_missing"] == 0


def test_not_sensible_with_no_second_answer_is_not_specific():
    report = build_report(study_of([Vote(0, 0, 1, 1), Vote(0, 1, 0), Vote(1, 0, 0)], bots=2))
    assert [scores(report, 0), scores(report, 1)] == [[0.5, 0.5, 0.5], [0, 0, 0]]


def test_a_bot_that_was_not_asked_is_left_out_of_specificity_alone():
    asked = [Vote(0, 0, 1, 1), Vote(0, 0, 1, 0)]
    report = build_report(study_of([*asked, Vote(1, 0, 1), Vote(1, 1, 0), Vote(1, 1, 0)], bots=2))
    assert [scores(report, 0), scores(report, 1)] == [[1, 0.5, 0.75], [0.5, None, None]]
    assert [row["target"] for row in report["comparisons"]] == ["sensibleness"]
    assert report["agreement"]["specific"]["pairs"] == 0


def test_specificity_is_withheld_when_many_majorities_hang_on_missing_answers():
    report = build_report(study_of([Vote(0, 0, 1, 1), Vote(0, 1, 0, 0), Vote(0, 2, 1), Vote(0, 3, 0)]))
    assert scores(report) == [0.5, None, None]
    assert report["bots"][0]["specific_missing"] == 1


def test_a_rare_missing_answer_is_an_abstention():
    votes = [Vote(0, chat, 1, 1) for chat in range(199)] + [Vote(0, 199, 1, answer) for answer in (1, 0, nan)]
    assert scores(build_report(study_of(votes)))[1] == 199.5 / 200


def test_alpha_matches_the_krippendorff_package_with_unequal_votes():
    study = simulate_static([(0.7, 0.4), (0.5, 0.3)], 60, 12, votes=(1, 2, 3, 6))
    for question, figures in build_report(study)["agreement"].items():
        matrix = np.full((12, 120), nan)
        matrix[study.votes.rater, study.votes.item] = getattr(study.votes, question)
        assert figures["alpha"] == pytest.approx(krippendorff.alpha(matrix, level_of_measurement="nominal"))


def test_alpha_is_null_when_every_answer_is_the_same():
    assert build_report(study_of([Vote(0, 0, 1)] * 3))["agreement"]["sensible"] == {"alpha": None, "pairs": 1}


def test_a_shared_item_scores_for_each_bot_and_counts_once_for_agreement():
    alone = simulate_static([(0.7, 0.4)], 40, 12)
    twice = np.tile(np.arange(40), 2)
    replies = Replies(item=twice, bot=np.repeat([0, 1], 40), conversation=np.arange(80), context=twice)
    before, after = build_report(alone), build_report(replace(alone, bots=alone.bots * 2, replies=replies))
    assert after["bots"] == before["bots"] * 2
    assert (after["agreement"], after["labels"]) == (before["agreement"], 200)
    assert {(row["difference"]["value"], row["p"]) for row in after["comparisons"]} == {(0, 1)}
