"""Whether a metric ranks the points better than every trivial baseline does.

    lead = sign * rho(metric) - max over baselines of |rho(baseline)|

A baseline may go either way, so K baselines make 2 K rivals. The metric leads only if it leads each of them, so the
lower bound is the lowest of theirs and needs no correction (an intersection-union test). The upper bound is the lowest
of theirs too, which picking does flatter, so it gets Bonferroni's correction.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from scipy.special import stdtr, stdtrit

from evaluation.correlation import Correlation
from evaluation.intervals import ALPHA, estimate, rounded


@dataclass(frozen=True)
class Contest:
    """A metric's and a baseline's Spearman with the human score, on the same points."""

    baseline: str
    own: Correlation
    other: Correlation
    dependence: float  # the correlation between the two estimates


class _Rival(NamedTuple):
    contest: Contest
    own_sign: int
    other_sign: int

    def bound(self, t: float) -> float:
        """Zou's (2007) lower bound for a difference of dependent correlations; the upper one for a negative t.

        With a and b the distances from each to the facing end of its own interval: D - sqrt(a^2 + b^2 - 2 c a b).
        """
        own, other = self.contest.own, self.contest.other
        z_own, z_other = self.own_sign * own.z, self.other_sign * other.z
        a = math.tanh(z_own) - math.tanh(z_own - t * own.error)
        b = math.tanh(z_other + t * other.error) - math.tanh(z_other)
        c = self.own_sign * self.other_sign * self.contest.dependence
        reach = math.sqrt((a - b) ** 2 + 2 * (1 - c) * abs(a * b))
        return self.own_sign * own.value - self.other_sign * other.value - math.copysign(reach, t)


def lead(contests: list[Contest], sign: int, sign_was_picked: bool) -> dict[str, Any]:
    """`p_raw` is under 0.05 just when the interval lies above 0. Picking the metric's sign from the data doubles it."""
    value, best = min((rounded(sign * each.own.value - abs(each.other.value)), each.baseline) for each in contests)
    if any(math.isnan(each.own.error + each.other.error) for each in contests):
        return {"baseline": best, "difference": estimate(value), "p_raw": None}
    rivals = [_Rival(contest, sign, way) for contest in contests for way in (1, -1)]
    df, tails = min(min(each.own.df, each.other.df) for each in contests), 4 if sign_was_picked else 2
    t_low, t_high = float(stdtrit(df, 1 - ALPHA / tails)), float(stdtrit(df, 1 - ALPHA / 2 / len(rivals)))
    low, high = _lowest(rivals, t_low), _lowest(rivals, -t_high)
    p = 1.0
    if value > 0:
        p = min(p, tails * float(stdtr(df, -_crossing(rivals, *((t_low, 40.0) if low > 0 else (0.0, t_low))))))
    return {"baseline": best, "difference": estimate(value, max(-2, low), min(1, high)), "p_raw": p}


def dependence(own: Correlation, other: Correlation) -> float:
    """Of two clustered correlations: the cosine between their pulls."""
    if own.pulls is None or other.pulls is None or not own.error * other.error > 0:
        return 0.0
    return _clipped(float((own.pulls * other.pulls).sum()) / (own.error * other.error))


def normal_dependence(own: Correlation, other: Correlation, between: float) -> float:
    """Of correlations r and s of independent points, where the metric and the baseline correlate at q (Zou 2007).

    c = ((q - r s / 2) (1 - r^2 - s^2 - q^2) + q^3) / ((1 - r^2) (1 - s^2))
    """
    r, s, q = math.tanh(own.z), math.tanh(other.z), between
    return _clipped(((q - r * s / 2) * (1 - r * r - s * s - q * q) + q**3) / ((1 - r * r) * (1 - s * s)))


def _clipped(cosine: float) -> float:
    return min(1.0, max(-1.0, round(cosine, 12)))  # next to 1, a square root would magnify the rounding error


def _lowest(rivals: list[_Rival], t: float) -> float:
    return min(rival.bound(t) for rival in rivals)


def _crossing(rivals: list[_Rival], low: float, high: float) -> float:
    """The t at which the lower bound reaches 0, by bisection."""
    for _ in range(32):
        middle = (low + high) / 2
        low, high = (middle, high) if _lowest(rivals, middle) > 0 else (low, middle)
    return (low + high) / 2
