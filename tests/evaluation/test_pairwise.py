from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit
from statsmodels.stats.multitest import multipletests

from benchmarks.pairwise import Setting, measure, simulate, study_of
from evaluation.pairwise import clusters_of, pairwise_results
from evaluation.render import as_latex, as_text
from evaluation.report import build_report
from evaluation.study import UNKNOWN_RATER, BotFacts, Preferences

MIXED = [1, 1, 0, 0.5, 1, 0, 1, 1]


def results_of(given, bots=4):
    return pairwise_results(study_of(given, bots))


def preferences(*matches):
    """Each is two bots and their pairs' outcomes. Every pair has one label, a context and a rater of its own."""
    rows = [(first, second, outcome) for first, second, outcomes in matches for outcome in outcomes]
    first, second, outcome = np.array(rows, float).T
    own = np.arange(len(rows))
    return Preferences(own, own, first.astype(int), second.astype(int), own, outcome, np.full(len(rows), np.nan))


def unnamed(given):
    return replace(given, rater=np.full_like(given.rater, UNKNOWN_RATER))


def test_scores_and_their_intervals_are_those_of_a_logistic_regression_with_clustered_errors():
    given = unnamed(simulate(Setting(contexts=60), seed=0))
    contrast = np.vstack([np.eye(3), -np.ones(3)])
    model = sm.GLM(given.outcome, contrast[given.first] - contrast[given.second], sm.families.Binomial())
    fit = model.fit(tol=1e-12, cov_type="cluster", cov_kwds={"groups": given.cluster, "use_correction": False})
    margins = stats.t.ppf(0.975, 59) * np.sqrt(np.diag(contrast @ fit.cov_params() @ contrast.T) * 60 / 59)
    for bot, score, margin in zip(results_of(given)["bots"], contrast @ fit.params, margins, strict=True):
        assert bot["score"] == pytest.approx({"value": score, "low": score - margin, "high": score + margin}, abs=1e-7)


def test_win_rates_their_intervals_and_holms_p_match_statsmodels():
    given = unnamed(simulate(Setting(contexts=30), seed=1))
    matches, raw = results_of(given)["win_rates"], []
    for match in matches:
        own = (given.first == int(match["a"][-1]) - 1) & (given.second == int(match["b"][-1]) - 1)
        model = sm.GLM(given.outcome[own], np.ones(own.sum()), sm.families.Binomial())
        fit = model.fit(tol=1e-12, cov_type="cluster", cov_kwds={"groups": given.cluster[own]})
        ends = expit(fit.params[0] + stats.t.ppf([0.5, 0.025, 0.975], 29) * fit.bse[0])
        assert list(match["win_rate"].values()) == pytest.approx(ends)
        raw.append(2 * stats.t.sf(abs(fit.tvalues[0]), 29))
    assert [match["p"] for match in matches] == pytest.approx(multipletests(raw, method="holm")[1], rel=1e-5)


def test_with_two_bots_the_scores_are_the_win_rate_as_log_odds_raters_and_all():
    results = results_of(simulate(Setting(contexts=40, raters=8, taste=1, strengths=(1, 0)), seed=2), 2)
    rate = results["win_rates"][0]["win_rate"]
    assert results["bots"][0]["score"] == pytest.approx({end: logit(share) / 2 for end, share in rate.items()})


def test_each_pair_weighs_the_same_whichever_bot_comes_first_and_sides_are_counted():
    given = preferences((0, 1, [1, 1, 1]), (1, 0, [0.5]))
    given = replace(given, item=np.array([0, 0, 0, 1]), first_was_left=np.array([1, 0, 1, 1.0]))
    results = results_of(given, 2)
    [match] = results["win_rates"]
    assert (match["pairs"], match["wins"], match["ties"], match["losses"]) == (2, 3, 1, 0)
    assert (match["win_rate"], match["p"]) == ({"value": 0.75, "low": None, "high": None}, None)
    assert results["bots"][0]["score"] == pytest.approx({"value": logit(0.75) / 2, "low": None, "high": None})
    assert (results["left"]["labels"], results["left"]["share"]["value"]) == (3, pytest.approx(2 / 3))


def test_only_bots_that_wins_and_ties_link_both_ways_share_a_scale():
    given = preferences((0, 1, [1] * 9), (1, 2, MIXED), (3, 2, [0] * 9), (4, 5, MIXED), (0, 6, [1]), (6, 3, [1]))
    bots = results_of(given, 8)["bots"]
    assert [bot["group"] or bot["why_no_score"] for bot in bots] == [
        *("won every time", 1, 1, "lost every time", 2, 2, "only one-sided results", "not compared")
    ]
    assert bots[1]["score"] == bots[4]["score"] and bots[1]["score"]["value"] == pytest.approx(logit(5.5 / 8) / 2)
    text = " ".join(as_text(build_report(study_of(given, 8))).split())
    assert "– (won every time)" in text and "compare scores only within a group" in text


def test_a_score_that_hangs_on_two_pairs_gets_no_interval_and_nor_does_one_raters_work():
    given = preferences((0, 1, MIXED * 30), (1, 2, [1, 0]))
    assert results_of(given, 3)["bots"][2]["score"]["low"] is None
    alone = results_of(replace(given, rater=np.zeros_like(given.rater)), 3)
    assert [match["p"] for match in alone["win_rates"]] == [bot["score"]["low"] for bot in alone["bots"][:2]]
    assert alone["win_rates"][0]["p"] is None


def test_a_long_chain_of_lopsided_results_is_fitted_exactly():
    bots = results_of(preferences(*((bot, bot + 1, [1] * 499 + [0]) for bot in range(9))), 10)["bots"]
    assert -np.diff([bot["score"]["value"] for bot in bots]) == pytest.approx(np.log(499))


@pytest.mark.parametrize("seed", range(4))
def test_p_is_under_5_percent_just_when_the_interval_leaves_out_a_half(seed):
    chance = np.random.default_rng(seed)
    for size in range(5, 25):
        for outcomes in ([1] * size, [0.5] * size, chance.choice([0, 0.5, 1], size, p=[0.15, 0.1, 0.75])):
            [match] = results_of(preferences((0, 1, outcomes)), 2)["win_rates"]
            low, high = match["win_rate"]["low"], match["win_rate"]["high"]
            assert low < high and (match["p"] < 0.05) == (not low <= 0.5 <= high)


def test_intervals_hold_the_truth_where_ignoring_raters_does_not():
    shares = measure(Setting(contexts=60, raters=12, taste=1), runs=100, seed=0)
    assert 0.92 < shares["Win rate"] < 0.985 and 0.92 < shares["Score"] < 0.985
    assert shares["False alarms"] <= 0.08 and shares["Win rate, ignoring raters"] < 0.85


def test_pairs_that_share_a_chat_or_a_context_are_one_cluster():
    chats = np.array([[1, 2], [2, 3], [4, 5], [6, 7], [8, 9]])
    cluster = clusters_of(chats, np.array([[1, 2], [2, 3], [8, 8], [8, 8], [4, 5]])).tolist()
    assert [cluster.index(each) for each in cluster] == [0, 0, 2, 2, 4]


def test_the_tables_reach_text_and_latex_with_names_as_text():
    study = study_of(simulate(Setting(contexts=40, strengths=(2, 0)), seed=0), 2)
    report = build_report(replace(study, bots=[BotFacts("a_1"), BotFacts("b&c")]))
    assert "a_1 is preferred" in as_text(report) and "120 comparisons" in as_text(report)
    latex = as_latex(report)
    assert r"a\_1 vs b\&c" in latex and latex.count(r"\begin{table}") == latex.count("(simulated data)") == 3
