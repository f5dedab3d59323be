"""Pearson's and Spearman's correlation, of independent points or of points that come in clusters."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from evaluation.intervals import ALPHA, MIN_UNITS, Estimate, estimate, rounded
from evaluation.study import Ids, Values

Mask = NDArray[np.bool_]
MAX_SKEW = 2  # beyond this, a sample tends to miss the tail, and Pearson's interval is too narrow
_EDGE = 1 - 1e-10  # keeps atanh finite


@dataclass(frozen=True)
class Series:
    """Values, sorted once, so that any subset of them can be ranked in linear time."""

    values: Values
    place: Ids  # rises with the value; equal for ties

    @classmethod
    def of(cls, values: Values) -> "Series":
        return cls(values, np.unique(values, return_inverse=True)[1])

    def __getitem__(self, chosen: Mask) -> "Series":
        return Series(self.values[chosen], self.place[chosen])


@dataclass(frozen=True)
class Correlation:
    """Its interval is tanh(z +- t error), with Student's t at df."""

    value: float
    z: float  # atanh of the value, kept finite
    error: float = math.nan  # NaN where there is too little data
    df: float = math.inf
    pulls: Values | None = None  # each cluster's part in the error: their squares sum to error^2

    def interval(self) -> Estimate | None:
        if not self.error > 0 or abs(rounded(self.value)) == 1:  # at 1 it would claim certainty, from however little
            return estimate(self.value)
        margin = stdtrit(self.df, 1 - ALPHA / 2) * self.error
        return estimate(self.value, math.tanh(self.z - margin), math.tanh(self.z + margin))


@dataclass(frozen=True)
class Fit:
    n: int
    pearson: Correlation | None = None
    spearman: Correlation | None = None
    skewed: bool = False  # x has a long tail

    def figures(self) -> dict[str, Any]:
        return {
            "n": self.n,
            "pearson": self.pearson and self.pearson.interval(),
            "spearman": self.spearman and self.spearman.interval(),
            "r2": self.pearson and rounded(self.pearson.value**2),
        }


def correlate(metric: Values, human: Values) -> dict[str, Any]:
    """Pearson, Spearman and R^2 of independent points."""
    return fit(Series.of(metric), Series.of(human)).figures()


def fit(x: Series, y: Series, cluster: Ids | None = None) -> Fit:
    """Two points always fit a line, so it takes three. Clusters are numbered from 0, perhaps with gaps.

    Independent points have error^2 = c / (n - 3), with c = 1 for Pearson (Fisher) and c = 1 + r^2 / 2 for
    Spearman (Bonett and Wright 2000).
    """
    n = len(x.values)
    if n < 3 or np.ptp(x.place) == 0 or np.ptp(y.place) == 0:
        return Fit(n)
    a, b, rank_a, rank_b = (standardised(v) for v in (x.values, y.values, _ranks(x.place), _ranks(y.place)))
    r, rho = float((a * b).mean()), float((rank_a * rank_b).mean())
    skewed = abs(rounded(float((a * a * a).mean()))) > MAX_SKEW
    if cluster is None:
        error = 1 / math.sqrt(n - 3) if n > 3 else math.nan
        edge = 1 - 6 / (n**3 - n)  # a perfect ranking of a few points counts as half a swap short of perfect
        spearman = Correlation(rho, math.atanh(min(edge, max(-edge, rho))), error * math.sqrt(1 + rho**2 / 2))
        return Fit(n, Correlation(r, _z(r), error), spearman, skewed)

    size = np.bincount(cluster)
    cluster, share = (np.cumsum(size > 0) - 1)[cluster], size[size > 0] / n
    if len(share) < MIN_UNITS:
        return Fit(n, Correlation(r, _z(r)), Correlation(rho, _z(rho)), skewed)
    jackknife = (_z(r) - _z(_without_each(x.values, y.values, a, b, cluster, share))) * np.sqrt(1 - share)
    influence = np.bincount(cluster, _rank_influence(x.place, y.place, rank_a, rank_b, rho)) / n / np.sqrt(1 - share)
    influence = influence / (1 - rho**2) if abs(rho) < _EDGE else np.zeros(len(share))
    return Fit(n, _clustered(r, jackknife, share), _clustered(rho, influence, share), skewed)


def standardised(values: Values) -> Values:
    """With mean 0 and variance 1. The values must vary."""
    scaled = np.ldexp(values, -math.frexp(np.abs(values).max())[1])  # exact, and squares stay finite
    scaled -= scaled[0]  # exact too where the values are close, which their mean is not
    scaled -= scaled.mean()
    return scaled / math.sqrt((scaled * scaled).mean())


def _z(r: Any) -> Any:
    return np.arctanh(np.clip(r, -_EDGE, _EDGE))


def _ranks(place: Ids) -> Values:
    """Between 0 and 1. Ties share their mean rank."""
    count = np.bincount(place)
    return ((np.cumsum(count) - count / 2) / len(place))[place]


def _clustered(r: float, pulls: Values, share: Values) -> Correlation:
    """df = min(1 / sum h^2 - 1, 2 / (sum w^2 - 1 / G)), where G clusters have shares h of the points and w of error^2.

    The second is Satterthwaite's. It widens the interval where a few outliers decide the correlation.
    """
    squares = pulls * pulls
    variance, df = float(squares.sum()), round(1 / float((share * share).sum()) - 1, 9)
    if df < 1:
        return Correlation(r, _z(r))
    if variance < 1e-20:
        return Correlation(r, _z(r), 0.0, df, np.zeros(len(pulls)))
    unevenness = float((squares * squares).sum()) / variance**2 - 1 / len(pulls)
    return Correlation(r, _z(r), math.sqrt(variance), 2 / max(unevenness, 2 / df), pulls)


def _without_each(x: Values, y: Values, a: Values, b: Values, cluster: Ids, share: Values) -> Values:
    """Pearson's r without each cluster in turn, from sums of a and b, the standardised x and y."""
    sums = [np.bincount(cluster, term) for term in (a, b, a * a, b * b, a * b)]
    mean_a, mean_b, aa, bb, ab = ((each.sum() - each) / (len(a) * (1 - share)) for each in sums)
    left_a, left_b = aa - mean_a**2, bb - mean_b**2
    # Where one cluster holds nearly all the variance, the subtraction leaves mostly rounding error.
    dominant = np.minimum(left_a, left_b) < 1e-3
    r = (ab - mean_a * mean_b) / np.sqrt(np.where(dominant, 1, left_a * left_b))
    for each in np.flatnonzero(dominant):
        rest = x[cluster != each], y[cluster != each]
        varies = all(values.min() < values.max() for values in rest)
        r[each] = (standardised(rest[0]) * standardised(rest[1])).mean() if varies else 0
    return r


def _rank_influence(x: Ids, y: Ids, a: Values, b: Values, rho: float) -> Values:
    """Each point's influence on Spearman's rho, with ties. a and b are the standardised ranks of x and y.

        a b - rho (a^2 + b^2) / 2 + T_x(b - rho a) + T_y(a - rho b)

    The first two terms are Pearson's. The others are there because a point also moves the ranks of those above it.
    """
    influence = a * b - rho * (a * a + b * b) / 2 + _above(x, b - rho * a) + _above(y, a - rho * b)
    return influence - influence.mean()


def _above(place: Ids, weights: Values) -> Values:
    """T: the total weight of the points above each one, ties counting half, over n times the ranks' deviation."""
    total, share = np.bincount(place, weights), np.bincount(place) / len(place)
    deviation = math.sqrt((1 - (share * share * share).sum()) / 12)
    return ((total / 2 - np.cumsum(total)) / (len(place) * deviation))[place]  # the weights sum to 0
