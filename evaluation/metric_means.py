"""Each bot's figure on each automatic metric."""

import math
from typing import Any

import numpy as np

from evaluation.intervals import Estimate, critical_t, estimate
from evaluation.metrics.catalogue import MODEL_LABELLED
from evaluation.perplexity import common_unit, perplexity_metrics
from evaluation.study import Metric, Study, Values

RESERVED = ("perplexity", "perplexity_per_token", "perplexity_per_word", "bits_per_byte", MODEL_LABELLED)
Figures = dict[str, Estimate | None]


def named_metrics(study: Study) -> dict[str, Metric]:
    """By name, with the baselines last. No metric may take a name that the report has for something else."""
    ordered = sorted(study.metrics.items(), key=lambda pair: (pair[1].is_baseline, pair[0]))
    return {f"{name} (metric)" if name in RESERVED else name: metric for name, metric in ordered}


def describe(metric: Metric) -> dict[str, Any]:
    return {
        "scorer": metric.scorer,
        "version": metric.version,
        "better": metric.better,
        "is_baseline": metric.is_baseline,
        "conversations": int(np.isfinite(metric.conversations.value).sum()),
        "unscored": metric.unscored,
        "model_labelled": metric.judged is not None,
        "pooled": bool(metric.bots),
    }


def bot_figures(study: Study) -> list[Figures]:
    unit, metrics = common_unit(study.bots), named_metrics(study)
    return [
        perplexity_metrics(bot, unit) | {name: _figure(metric, index) for name, metric in metrics.items()}
        for index, bot in enumerate(study.bots)
    ]


def _figure(metric: Metric, bot: int) -> Estimate | None:
    if bot in metric.bots:
        return estimate(metric.bots[bot])
    values = metric.conversations.value[metric.conversations.bot == bot]
    return _mean(np.sort(values[np.isfinite(values)]))


def _mean(ordered: Values) -> Estimate | None:
    """mean +- t s / sqrt(n), at n - 1 degrees of freedom. Scores that never vary get no interval."""
    n = len(ordered)
    if not n:
        return None
    if ordered[0] == ordered[-1]:
        return estimate(float(ordered[0]))
    scale = float(np.abs(ordered).max())  # so that squares stay finite
    scaled = ordered / scale
    mean, margin = float(scaled.mean()), critical_t(n, n - 1) * float(scaled.std(ddof=1)) / math.sqrt(n)
    return estimate(mean * scale, (mean - margin) * scale, (mean + margin) * scale)
