"""Prediction-powered scores, on simulated people and simulated judges."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.judge import ALONE, APART, JUDGES, Plan, coverage, simulate, simulated_runs, width, with_judge
from evaluation.render import as_latex, as_text, latex_escaped
from evaluation.report import build_report
from evaluation.ssa import TARGETS
from evaluation.tables import report_tables

SMALL = Plan(sample=60, units=400, raters=40)


def judged_study(plan=SMALL, judge="good", seed=0):
    study, world = simulate(plan, APART, seed)
    return with_judge(study, world.replies, *JUDGES[judge](world))


def changed(study, **fields):
    metric = study.metrics["judge"]
    return replace(study, metrics={"judge": replace(metric, judged=replace(metric.judged, **fields))})


def test_intervals_hold_with_any_judge_and_only_a_good_one_narrows_them():
    runs = simulated_runs(SMALL, APART, 200, 7, ["biased", "useless", "reads only the context"])
    scores = {name: [score for score, _ in each] for name, each in runs.items()}
    differences = {name: [pair["difference"] for _, pair in each] for name, each in runs.items()}
    for intervals, truth in ((scores, 0.75), (differences, 0.05)):
        for each in intervals.values():
            assert coverage(each, truth) >= 0.91  # 2.6 standard errors under 95%
            assert width(each) <= 1.001 * width(intervals[ALONE])
        assert width(intervals["biased"]) < 0.92 * width(intervals[ALONE])
        assert np.mean([each["value"] for each in intervals["biased"]]) == pytest.approx(truth, abs=0.012)


def test_with_one_vote_and_a_large_sample_it_is_the_regression_estimator():
    study = judged_study(Plan(sample=2000, units=6000, votes=1))
    judged, votes = study.metrics["judge"].judged, study.votes
    every, sample, people = judged.sensible[:6000], judged.sensible[:2000], votes.sensible[:2000]
    slope = np.polyfit(sample, people, 1)[0]
    bot = build_report(study)["judged"]["bots"][0]
    assert bot["weights"]["sensibleness"] == pytest.approx(slope, rel=0.05)
    expected = people.mean() + bot["weights"]["sensibleness"] * (every.mean() - sample.mean())
    assert bot["sensibleness"]["value"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "plan",
    [
        replace(SMALL, units=60),
        replace(SMALL, units=60, shared=0.5, rule="mean"),
        replace(SMALL, units=60, turns=3),
        replace(SMALL, sample=19),
    ],
    ids=["all labelled", "shared", "chats", "too few"],
)
def test_it_is_the_plain_score_where_the_judge_can_add_nothing(plan):
    report = build_report(judged_study(plan))
    for plain, helped in zip(report["bots"], report["judged"]["bots"], strict=True):
        assert [helped[target] for target in TARGETS] == [plain[target] for target in TARGETS]
    assert report["judged"]["comparisons"] == [row | {"weight": 0} for row in report["comparisons"]]


def test_a_judge_changes_no_plain_figure_and_is_not_joined_with_labels_that_may_not_be_random():
    study = judged_study()
    plain, report = build_report(replace(study, metrics={})), build_report(changed(study, sampled=frozenset([1])))
    assert plain["judged"] is None and plain["comparisons"] == report["comparisons"]
    assert [bot["ssa"] for bot in plain["bots"]] == [bot["ssa"] for bot in report["bots"]]
    first, second = report["judged"]["bots"]
    assert first["ssa"] is None and first["alone"]["ssa"] and second["weights"]["ssa"] > 0
    assert "labels for a: " in " ".join(as_text(report).split())
    assert latex_escaped("(partly model-labelled)") in as_latex(report)
    keys = [table.key for table in report_tables(build_report(changed(study, sampled=frozenset())))]
    assert [key for key in keys if "judge" in key] == ["judge-alone"]


def test_a_judge_can_t_take_away_the_raters_part_and_looks_widen_its_interval():
    def widths(study):
        report = build_report(study)
        return [width([bots[0]["ssa"]]) for bots in (report["bots"], report["judged"]["bots"])]

    plain, helped = widths(judged_study(Plan(sample=1000, units=3000, raters=8)))
    assert 0.9 * plain < helped < plain
    study = judged_study()
    early = replace(study, bots=[replace(bot, look=1) for bot in study.bots])
    assert widths(early)[1] > 1.5 * widths(study)[1]


@pytest.mark.parametrize("answer", [0.0, 0.3, 1.0])
def test_a_judge_that_always_says_the_same_has_no_weight(answer):
    same = np.full(800, answer)
    report = build_report(changed(judged_study(), sensible=same, specific=same))
    assert report["judged"]["bots"][0]["ssa"] == report["bots"][0]["ssa"]


def test_a_ceiling_that_the_correlation_refutes_is_not_shown_as_a_number():
    study = judged_study()
    report = build_report(replace(study, metrics={"judge": replace(study.metrics["judge"], bots={0: 1.0, 1: 0.0})}))
    row = next(row for row in report["correlations"] if row["target"] == "ssa")
    strong = {"value": 0.9, "low": None, "high": None}
    shown = []
    for ceiling in (0, 0.4, 0.85):
        report["correlations"] = [row | {"pearson": strong, "spearman": strong, "r2": 0.81, "ceiling": ceiling}]
        [cells] = next(table for table in report_tables(report) if table.key == "correlations-ssa").rows
        shown.append(cells[5].detail or cells[5].text)
    assert shown == ["lost in noise", "lost in noise", "0.85"] and cells[0].text == "judge (model-labelled)"
