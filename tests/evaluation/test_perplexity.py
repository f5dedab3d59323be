import math

import numpy as np
import pytest
from scipy import stats

from evaluation.correlation import correlate
from evaluation.report import build_report
from evaluation.study import BotFacts, MeasuredPerplexity, StatedPerplexity
from tests.evaluation.studies import measured, study_with


def report_of(*figures):
    return build_report(study_with(*(BotFacts(f"bot-{number}", figure) for number, figure in enumerate(figures))))


@pytest.mark.parametrize(
    ("figures", "unit", "values"),
    [
        ([measured(10), measured(20), None], "token", [10, 20, None]),
        ([measured(10), measured(20, "other")], "word", [100, 400]),
        ([measured(10), StatedPerplexity(50, "word")], "word", [100, 50]),
        ([measured(10), StatedPerplexity(50, "token")], "word", [100, None]),
        ([StatedPerplexity(9, "token"), StatedPerplexity(50, "token")], "token", [9, 50]),
        ([None], None, [None]),
    ],
)
def test_perplexities_are_compared_in_a_unit_that_they_share(figures, unit, values):
    report = report_of(*figures)
    assert report["perplexity_unit"] == unit
    assert [(bot["metrics"]["perplexity"] or {}).get("value") for bot in report["bots"]] == pytest.approx(values)


def test_conversations_of_equal_size_give_a_t_interval_on_the_loss():
    loss = np.random.default_rng(0).uniform(20, 40, 12)
    metrics = report_of(MeasuredPerplexity("bpe", loss.tolist(), [10] * 12, [8] * 12, [40] * 12))["bots"][0]["metrics"]
    nats = np.array([loss.mean(), *stats.ttest_1samp(loss, 0).confidence_interval()])
    assert list(metrics["perplexity_per_token"].values()) == pytest.approx(np.exp(nats / 10))
    assert list(metrics["perplexity_per_word"].values()) == pytest.approx(np.exp(nats / 8))
    assert list(metrics["bits_per_byte"].values()) == pytest.approx(nats / 40 / math.log(2))


@pytest.mark.parametrize(("loss", "words"), [(5000.0, 1), (10.0, 0), (math.nan, 5)])
def test_a_perplexity_that_overflows_or_is_undefined_is_null(loss, words):
    report = report_of(MeasuredPerplexity("bpe", [loss], [900], [words], [3000]))
    assert report["bots"][0]["metrics"]["perplexity_per_word"] is None


def test_a_figure_stated_per_token_stays_out_of_the_correlation():
    report = report_of(measured(10), measured(20), measured(30), StatedPerplexity(5, "token"))
    assert [(row["n"], row["level"], row["pearson"]["low"]) for row in report["correlations"]] == [(3, "bot", None)] * 3


def test_correlations_match_scipy():
    x, y = np.random.default_rng(0).integers(0, 6, (2, 11)).astype(float)
    result, oracle = correlate(x, y), stats.pearsonr(x, y)
    assert list(result["pearson"].values()) == pytest.approx([oracle.statistic, *oracle.confidence_interval()])
    assert result["spearman"]["value"] == pytest.approx(stats.spearmanr(x, y).statistic)
    assert result["r2"] == pytest.approx(stats.linregress(x, y).rvalue ** 2)


@pytest.mark.parametrize(("x", "y"), [([1, 2], [1, 2]), ([1, 1, 1], [1, 2, 3]), ([1, 2, 3], [0, 0, 0])])
def test_two_bots_or_a_constant_give_no_correlation(x, y):
    assert correlate(np.array(x), np.array(y)) == {"n": len(x), "pearson": None, "spearman": None, "r2": None}


def test_a_perfect_ranking_does_not_claim_certainty():
    result = correlate(np.array([1, 2, 4, 9]), np.array([4, 3, 2, 1]))
    assert result["spearman"] == {"value": -1, "low": None, "high": None}
