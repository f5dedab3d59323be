"""95% intervals for a bot's mean and for the difference between two bots."""

import math
from dataclasses import replace
from typing import TypedDict

from scipy.special import expit, logit, stdtr, stdtrit

from evaluation.sequential import level_at, repeated_p
from evaluation.variance import Means

ALPHA = 0.05
MIN_UNITS = 5  # contexts or chats


class Estimate(TypedDict):
    value: float
    low: float | None
    high: float | None


Difference = tuple[Estimate | None, float | None]  # with its p-value


def rounded(number: float) -> float:
    """Ten digits, so that the order in which floats were summed doesn't show. Adding 0 turns -0 into 0."""
    return round(float(f"{number:.10g}"), 10) + 0.0


def estimate(value: float, low: float = math.nan, high: float = math.nan) -> Estimate | None:
    """What isn't finite becomes null."""
    if not math.isfinite(value):
        return None
    if math.isfinite(low) and math.isfinite(high):
        return {"value": rounded(value), "low": rounded(low), "high": rounded(high)}
    return {"value": rounded(value), "low": None, "high": None}


def critical_t(units: int, df: float, look: int | None = None) -> float:
    """Student's two-sided quantile, at a look's level if any, or NaN where there is too little data for an interval."""
    level = ALPHA if look is None else level_at(look, ALPHA)
    return float(stdtrit(df, 1 - level / 2)) if units >= MIN_UNITS and df >= 1 else math.nan


def mean_interval(means: Means, bot: int) -> Estimate | None:
    """expit(logit p +- t sqrt(V) / (p (1 - p))) for a share, and p +- t sqrt(V) for any other mean.

    Where n units show no variation at all, as many as q = t^2 / (n + t^2) of new ones might still differ,
    so a share gets [p - q p, p + q (1 - p)].
    """
    value, units = float(means.value[bot]), int(means.layout.units[bot])
    t = critical_t(units, means.layout.df[bot], means.look(bot))
    margin = t * math.sqrt(means.variance(bot))
    if margin > 0 and means.is_share:
        margin = t * _jackknife_logit(means, bot) if means.by_rater else margin / (value * (1 - value))
        return estimate(value, expit(logit(value) - margin), expit(logit(value) + margin))
    if margin > 0:
        return estimate(value, value - margin, value + margin)
    if means.is_share:
        unseen = t**2 / (units + t**2)
        return estimate(value, value - unseen * value, value + unseen * (1 - value))
    return estimate(value)


def _jackknife_logit(means: Means, bot: int) -> float:
    """The standard error of logit p, as sqrt(sum (1 - h_c) (logit p without cluster c - logit p)^2).

    Near 0 or 1 a few raters give most of the rare answers, and sqrt(V) / (p (1 - p)) then comes out too small.
    """
    own = means.layout.clusters.bot == bot
    value, rest = means.value[bot], 1 - means.layout.cluster_share[own]
    edge = 0.25 / means.layout.rows[bot]  # half the smallest step of SSA; keeps the logit finite
    without = (value - means.residuals[own] / rest).clip(edge, 1 - edge)
    return math.sqrt((rest * (logit(without) - logit(value)) ** 2).sum())


def plain_p(means: Means, a: int, b: int) -> float | None:
    """As if this were the only look."""
    return difference_interval(replace(means, looks=()), a, b)[1]


def difference_interval(means: Means, a: int, b: int) -> Difference:
    """D +- t sqrt(V) at the smaller df of the two, and the p-value that is under 0.05 just when that excludes 0.

    Shares with no variation get [D - q (1 + D), D + q (1 - D)], which reaches 0 at t = sqrt(n |D|).
    """
    layout = means.layout
    value = float(means.value[a] - means.value[b])
    units, df = int(min(layout.units[a], layout.units[b])), float(min(layout.df[a], layout.df[b]))
    look = means.look(a, b)
    t, error = critical_t(units, df, look), math.sqrt(means.variance(a, b))
    if math.isnan(t + value) or not (0 < error < math.inf or means.is_share):
        return estimate(value), None
    if error > 0:
        limit = 1 if means.is_share else math.inf
        low, high, statistic = max(-limit, value - t * error), min(limit, value + t * error), abs(value) / error
    else:
        unseen = t**2 / (units + t**2)
        low, high, statistic = value - unseen * (1 + value), value + unseen * (1 - value), math.sqrt(units * abs(value))
    p = float(2 * stdtr(df, -statistic))
    return estimate(value, low, high), p if look is None else repeated_p(p, look)
