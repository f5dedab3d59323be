from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from statsmodels.api import OLS
from statsmodels.stats.multitest import multipletests

from benchmarks.coverage import CHECKS, Setting, coverage
from evaluation import variance
from evaluation.report import build_report
from evaluation.simulation import DBDC3_LIKE, simulate_interactive, simulate_static, simulate_third_party
from tests.evaluation.studies import Vote, study_of


def bounds(estimate):
    return estimate["low"], estimate["high"]


def on_logit_scale(p, error, df):
    return pytest.approx(special.expit(stats.t.interval(0.95, df, special.logit(p), error / (p * (1 - p)))))


def test_a_static_interval_matches_the_formula_written_out_plainly():
    study = simulate_static([(0.7, 0.5)], 80, 12, spread=DBDC3_LIKE)
    votes = pd.DataFrame({"item": study.votes.item, "rater": study.votes.rater, "y": study.votes.sensible})
    yes = votes.groupby("item").y.transform("sum")
    pull = (yes >= 3) - (np.sign(yes - votes.y - 2) + 1) / 2
    e, share = (pull - pull.mean()) / 80, votes.rater.value_counts(normalize=True)
    x = votes.groupby("item").y.sum() >= 3
    of_raters = (e.groupby(votes.rater).sum() ** 2 / (1 - share)).sum() - (e**2).sum()
    assert of_raters > 0
    expected = on_logit_scale(x.mean(), np.sqrt(x.var() / 80 + of_raters), 1 / (share**2).sum() - 1)
    assert bounds(build_report(study)["bots"][0]["sensibleness"]) == expected


def test_recorded_chats_match_the_clustered_errors_of_statsmodels():
    chat, y = np.repeat(np.arange(20), 6), np.random.default_rng(0).integers(0, 2, 120)
    votes = [Vote(0, chat[turn], y[turn], turn=turn) for turn in range(120) for _ in range(3)]
    fit = OLS(y, np.ones(120)).fit(cov_type="cluster", cov_kwds={"groups": chat})
    assert bounds(build_report(study_of(votes))["bots"][0]["sensibleness"]) == on_logit_scale(y.mean(), fit.bse[0], 19)


def test_an_interactive_interval_matches_leaving_out_each_rater_in_turn():
    study = simulate_interactive([(0.9, 0.5)], 40, 10)
    y, rater = study.votes.sensible, study.votes.rater
    share = np.bincount(rater) / len(y)
    moves = special.logit([y[rater != r].mean() for r in range(10)]) - special.logit(y.mean())
    error = np.sqrt((1 - share) @ moves**2) * y.mean() * (1 - y.mean())
    expected = on_logit_scale(y.mean(), error, 1 / (share @ share) - 1)
    assert bounds(build_report(study)["bots"][0]["sensibleness"]) == expected


def test_bots_that_share_contexts_get_a_paired_t_test():
    y = np.random.default_rng(1).integers(0, 2, (2, 50))
    votes = [Vote(bot, chat, y[bot, chat]) for bot in range(2) for chat in range(50)]
    (row,) = build_report(study_of(votes, bots=2))["comparisons"]
    oracle = stats.ttest_rel(*y)
    assert row["paired"]
    assert bounds(row["difference"]) == pytest.approx(tuple(oracle.confidence_interval()))
    assert row["p"] == row["p_raw"] == pytest.approx(oracle.pvalue, rel=1e-5)


def test_partly_shared_contexts_narrow_the_interval_in_part():
    y = np.random.default_rng(2).integers(0, 2, 60)
    rows = []
    for shared in (0, 30, 55):
        votes = [Vote(0, chat, y[chat]) for chat in range(60)]
        votes += [Vote(1, chat if chat < shared else 100 + chat, y[chat]) for chat in range(60)]
        rows += build_report(study_of(votes, bots=2))["comparisons"]
    assert [row["paired"] for row in rows] == [False, True, True]
    assert rows[0]["difference"]["high"] > rows[1]["difference"]["high"] > rows[2]["difference"]["high"] > 0


def test_p_values_get_holms_correction_within_each_target():
    report = build_report(simulate_static([(0.7, 0.5), (0.65, 0.4), (0.6, 0.4), (0.4, 0.1)], 100, 30))
    for target in ("sensibleness", "specificity", "ssa"):
        rows = [row for row in report["comparisons"] if row["target"] == target]
        oracle = multipletests([row["p_raw"] for row in rows], method="holm")[1]
        assert [row["p"] for row in rows] == pytest.approx(oracle, rel=1e-4)


def test_scores_that_never_vary_do_not_claim_certainty():
    bot = build_report(study_of([Vote(0, chat, 1, 0) for chat in range(30)]))["bots"][0]
    t = stats.t.ppf(0.975, 29)
    unseen = t**2 / (30 + t**2)
    assert bounds(bot["sensibleness"]) == pytest.approx((1 - unseen, 1))
    assert bounds(bot["specificity"]) == pytest.approx((0, unseen))
    assert bounds(bot["ssa"]) == pytest.approx((0.5 - unseen / 2, 0.5 + unseen / 2))


def test_a_score_of_zero_has_an_interval_when_one_rater_always_dissents():
    votes = [Vote(0, chat, rater == 0 and chat % 2, rater=rater) for chat in range(30) for rater in range(3)]
    score = build_report(study_of(votes))["bots"][0]["sensibleness"]
    assert score["value"] == score["low"] == 0 < score["high"]


@pytest.mark.parametrize(
    "votes",
    [
        [Vote(0, chat, chat % 2) for chat in range(4)],
        [Vote(0, chat, chat % 2, rater=0) for chat in range(100)],
        [Vote(0, chat, turn % 2, rater=0, turn=turn) for chat in range(9) for turn in range(8)],
    ],
)
def test_too_few_contexts_or_a_single_rater_give_a_value_and_no_interval(votes):
    assert build_report(study_of(votes))["bots"][0]["sensibleness"] == {"value": 0.5, "low": None, "high": None}


def test_a_rating_is_the_mean_of_each_conversations_mean():
    rows = [(0, 0, -1, 1), (0, 0, -1, 2), (0, 0, -1, 3), (0, 1, -1, 5), (0, 1, -1, np.nan)]
    bot = build_report(study_of([], overall=rows))["bots"][0]
    assert (bot["ratings"]["overall"]["value"], bot["rated"], bot["ssa"]) == (3.5, {"overall": 2}, None)


def test_ratings_by_unknown_raters_get_t_intervals_and_welchs_statistic():
    y = np.random.default_rng(3).integers(1, 6, (2, 40, 3))
    rows = [(bot, 40 * bot + chat, -1, value) for (bot, chat, _), value in np.ndenumerate(y)]
    report, means = build_report(study_of([], bots=2, overall=rows)), y.mean(axis=2)
    expected = stats.ttest_1samp(means[0], 0).confidence_interval()
    assert bounds(report["bots"][0]["ratings"]["overall"]) == pytest.approx(tuple(expected))
    statistic = stats.ttest_ind(*means, equal_var=False).statistic
    assert report["comparisons"][0]["p"] == pytest.approx(2 * stats.t.sf(abs(statistic), 39), rel=1e-5)


def test_raters_with_habits_widen_a_ratings_interval():
    lows = []
    for known in (False, True):
        rows = [(0, chat, chat % 5 if known else -1, 1 + chat % 5) for chat in range(100)]
        lows.append(build_report(study_of([], overall=rows))["bots"][0]["ratings"]["overall"]["low"])
    assert lows == pytest.approx([2.718, 1.037], abs=1e-3)


def test_the_sparse_path_gives_the_same_report(monkeypatch):
    study = simulate_static([(0.7, 0.5), (0.6, 0.3), (0.5, 0.3)], 50, 20)
    dense = build_report(study)
    monkeypatch.setattr(variance, "DENSE_LIMIT", 0)
    assert build_report(study) == dense


def test_a_simulation_repeats_with_its_seed():
    first, again, other = (build_report(simulate_static([(0.7, 0.5)], 50, 9, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("votes", [1, 2, 5])
def test_a_large_simulation_has_the_rates_asked_for(votes):
    study = simulate_third_party([(0.8, 0.3)], 4000, 50_000, votes, spread=replace(DBDC3_LIKE, chat=0.1))
    bot = build_report(study)["bots"][0]
    assert (bot["sensibleness"]["value"], bot["specificity"]["value"]) == pytest.approx((0.8, 0.3), abs=0.012)


@pytest.mark.parametrize(
    "setting",
    [
        Setting("static", "DBDC3", "mid", 20),
        Setting("static", "Meena", "0.97", 200),
        Setting("interactive", "DBDC3", "0.03", 20),
        Setting("third-party", "DBDC3", "mid", 20),
    ],
    ids=repr,
)
def test_intervals_hold_the_truth_about_95_times_in_100(setting):
    held = coverage(setting, runs=500, seed=7)
    assert all(91 <= held[check] <= 99 for check in CHECKS), held  # 500 runs have a standard error of one point
    assert setting.raters > 20 or held["binomial"] < 75
