"""How well an automatic metric follows a human score."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri

from evaluation.intervals import ALPHA, Estimate, estimate, rounded
from evaluation.study import Values


def correlate(metric: Values, human: Values) -> dict[str, Any]:
    """Pearson, Spearman and R^2 of independent points. Two points always fit a line, so it takes three.

    Intervals are tanh(atanh r +- z sqrt(c / (n - 3))), with c = 1 for Pearson (Fisher) and
    c = 1 + r^2 / 2 for Spearman (Bonett and Wright 2000).
    """
    n = len(metric)
    if n < 3 or np.ptp(metric) == 0 or np.ptp(human) == 0:
        return {"n": n, "pearson": None, "spearman": None, "r2": None}
    pearson, spearman = _pearson(metric, human), _pearson(_ranks(metric), _ranks(human))
    return {
        "n": n,
        "pearson": _interval(pearson, n, 1),
        "spearman": _interval(spearman, n, 1 + spearman**2 / 2),
        "r2": rounded(pearson**2),
    }


def _pearson(x: Values, y: Values) -> float:
    return float(np.corrcoef(x / np.abs(x).max(), y / np.abs(y).max())[0, 1])  # scaled, so that squares stay finite


def _ranks(values: Values) -> Values:
    """Ties share their mean rank."""
    _, position, count = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(count) - (count - 1) / 2)[position]


def _interval(r: float, n: int, spread: float) -> Estimate | None:
    if n <= 3 or abs(rounded(r)) == 1:  # at 1 the formula would claim certainty, from however few points
        return estimate(r)
    margin = ndtri(1 - ALPHA / 2) * math.sqrt(spread / (n - 3))
    return estimate(r, math.tanh(math.atanh(r) - margin), math.tanh(math.atanh(r) + margin))
