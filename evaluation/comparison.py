"""Every pair of bots on one target, corrected for the number of pairs."""

from collections.abc import Collection
from itertools import combinations
from typing import Any

import numpy as np

from evaluation.intervals import Difference, difference_interval
from evaluation.variance import Means

CORRECTION = "Holm's method, over the pairs of bots on each target"

Pair = tuple[int, int]


def compare(target: str, means: Means, names: list[str]) -> list[dict[str, Any]]:
    pairs = combinations(np.flatnonzero(np.isfinite(means.value)).tolist(), 2)
    return rows_of(target, {pair: difference_interval(means, *pair) for pair in pairs}, means, names)


def rows_of(target: str, results: dict[Pair, Difference], means: Means, names: list[str]) -> list[dict[str, Any]]:
    """Each difference is a minus b, with a listed first."""
    return [
        {
            "a": names[a],
            "b": names[b],
            "target": target,
            "difference": difference,
            **tests,
            "paired": bool(means.layout.paired[a, b]),
        }
        for ((a, b), (difference, _)), tests in zip(results.items(), p_columns(results.values()), strict=True)
    ]


def p_columns(results: Collection[Difference]) -> list[dict[str, float | None]]:
    """Each one's p, corrected for all that have one, and as it was."""
    corrected = iter(holm([p for _, p in results if p is not None]))
    return [
        {"p": None, "p_raw": None} if p is None else {"p": six_digits(next(corrected)), "p_raw": six_digits(p)}
        for _, p in results
    ]


def holm(p_values: list[float]) -> list[float]:
    """Of m values in rising order, the i-th becomes the largest (m - j + 1) p_j over j <= i (Holm 1979)."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()


def six_digits(p: float) -> float:
    return float(f"{p:.6g}")
