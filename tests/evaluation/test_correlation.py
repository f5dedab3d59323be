import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from benchmarks.correlation_coverage import Setting, coverage
from evaluation.correlation import Series, fit
from evaluation.reliability import HumanScore

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def clustered(clusters=12, size=5, seed=0):
    rng = np.random.default_rng(seed)
    cluster = np.repeat(np.arange(clusters), size)
    x, noise = rng.normal(size=(2, clusters))[:, cluster] + rng.normal(size=(2, len(cluster)))
    return x, x + noise, cluster


def fit_of(x, y, cluster):
    return fit(Series.of(x), Series.of(y), cluster)


def jackknife(correlation, x, y, cluster):
    without = [correlation(x[cluster != each], y[cluster != each]).statistic for each in np.unique(cluster)]
    return np.sqrt(1 - 1 / len(without)) * (np.arctanh(correlation(x, y).statistic) - np.arctanh(without))


@pytest.mark.parametrize("outlier", [0, 1e12])
def test_pearsons_error_is_the_jackknife_over_clusters(outlier):
    x, y, cluster = clustered()
    x[0] += outlier
    result = fit_of(x, y, 3 * cluster).pearson
    assert result.value == pytest.approx(stats.pearsonr(x, y).statistic)
    assert result.pulls == pytest.approx(jackknife(stats.pearsonr, x, y, cluster), abs=1e-9)


def weighted_spearman(x, y, weights):
    spread = np.cov([np.sign(values[:, None] - values) @ weights for values in (x, y)], aweights=weights)
    return spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1])


def test_a_clusters_pull_on_spearman_is_the_derivative_by_its_weight_with_ties():
    x, y, cluster = clustered()
    x, y = np.rint(2 * x), np.rint(y / 3)
    result, rho = fit_of(x, y, cluster).spearman, stats.spearmanr(x, y).statistic
    nudged = [weighted_spearman(x, y, 1 + 1e-6 * (cluster == each)) for each in range(12)]
    assert result.value == pytest.approx(rho)
    assert result.pulls == pytest.approx((np.arctanh(nudged) - np.arctanh(rho)) / 1e-6 / np.sqrt(1 - 1 / 12), rel=1e-4)


def test_with_no_correlation_the_error_is_that_of_a_clustered_regression():
    x, _, cluster = clustered(clusters=400)
    x, y = stats.zscore(x), stats.zscore(clustered(clusters=400, seed=1)[0])
    oracle = sm.OLS(y, sm.add_constant(x)).fit(cov_type="cluster", cov_kwds={"groups": cluster})
    assert fit_of(x, y, cluster).pearson.error == pytest.approx(oracle.bse[1], rel=0.02)


def test_repeating_every_turn_adds_no_certainty():
    x, y, cluster = clustered()
    once, often = fit_of(x, y, cluster).figures(), fit_of(*(np.tile(v, 7) for v in (x, y, cluster))).figures()
    for kind in ("pearson", "spearman"):
        assert often[kind] == pytest.approx(once[kind])


def test_four_clusters_give_no_interval():
    assert fit_of(*clustered(clusters=4)).figures()["spearman"]["low"] is None


@pytest.mark.parametrize(("scale", "shift"), [(1e300, 0), (1e-300, 0), (1, 1e6)])
def test_a_metrics_units_do_not_matter(scale, shift):
    x, y, cluster = clustered()
    expected = fit_of(x, y, cluster).figures()["pearson"]
    assert fit_of(x * scale + shift, y, cluster).figures()["pearson"] == pytest.approx(expected)


def test_intervals_cover_the_truth_and_a_baselines_twin_rarely_wins():
    held = coverage(Setting("third-party", 40), runs=200, seed=0)
    assert all(91 <= held[check] <= 99 for check in ("Pearson", "Spearman"))
    assert held["Lead"] >= 94 and held["False wins"] <= 5 and held["True wins"] > 40
    assert held["Unclustered Pearson"] < 91


def ceiling(answers, rater=None, turns=1):
    """Of [items, votes] answers, with so many items to a point."""
    items, votes = answers.shape
    rater = np.arange(answers.size) if rater is None else np.broadcast_to(rater, answers.shape).ravel()
    score = HumanScore(
        items // turns, np.arange(items) // turns, np.repeat(np.arange(items), votes), rater, answers.ravel()
    )
    return score.ceiling(np.ones(items // turns, dtype=bool))


def noisy(items, votes=3):
    rng = np.random.default_rng(0)
    return rng.normal(size=(items, 1)) + 2 * rng.normal(size=(items, votes))


def test_the_ceiling_is_the_root_of_the_analysis_of_variances_reliability():
    answers = noisy(50)
    assert ceiling(answers) == pytest.approx(np.sqrt(1 - 1 / stats.f_oneway(*answers).statistic))


def test_a_fixed_teams_leniency_does_not_lower_the_ceiling():
    answers = noisy(50) + np.array([0, 5, -9])
    alpha = 3 / 2 * (1 - answers.var(axis=0).sum() / answers.sum(axis=1).var())
    assert ceiling(answers, rater=np.arange(3)) == pytest.approx(np.sqrt(alpha))


def test_a_raters_turns_in_one_chat_count_as_one_opinion():
    answers = noisy(50)
    rater = np.repeat(np.arange(150).reshape(50, 3), 4, axis=0)
    assert ceiling(np.repeat(answers, 4, axis=0), rater, turns=4) == pytest.approx(ceiling(answers))


def test_repeated_votes_speak_for_single_ones_only_if_there_are_enough():
    answers = noisy(8000)
    answers[4000:, 1:] = np.nan
    assert ceiling(answers) == pytest.approx(np.sqrt(1 / (1 + (4 + 4 / 3) / 2)), abs=0.03)
    answers[5:, 1:] = np.nan
    assert ceiling(answers) is None


def test_the_ceiling_runs_from_pure_noise_to_full_agreement():
    assert ceiling(np.array([[0, 1.0], [1, 0], [0, 1], [0, 0.9]])) == 0
    assert ceiling(np.array([[0, 0.0], [1, 1], [0, 0]])) == 1
