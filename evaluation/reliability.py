"""How much of a human score is the raters' noise, and the ceiling which that puts on any correlation with it.

A point's score is the mean over its m items of each item's mean vote. One of an item's k votes y has the error

    e = (y - the item's mean) / (m sqrt(k (k - 1)))

With E_ir the sum of rater r's e in point i, over n points:

    noise = sum E_ir^2 / n - sum over r of (sum over i of E_ir / n)^2
    ceiling = sqrt(1 - noise / the variance of the scores)

Summing by rater first keeps what a rater's votes in one chat have in common. The second term takes out a leniency
that all the points share, as under a fixed team, since that lowers no correlation.
"""

import math

import numpy as np

from evaluation.correlation import Mask
from evaluation.intervals import rounded
from evaluation.study import Ids, Values
from evaluation.variance import totals

MIN_REPEATED = 30  # points with repeated votes that it takes to speak for those without


class HumanScore:
    """Each point's mean vote, NaN where it has none. Items have a point; answers have an item and a rater from 0."""

    def __init__(self, points: int, point: Ids, item: Ids, rater: Ids, answers: Values) -> None:
        from scipy.sparse import csr_array

        given = ~np.isnan(answers)
        item, rater, answers = item[given], rater[given], answers[given]
        self._scale = math.frexp(np.abs(answers).max(initial=0))[1]
        answers = np.ldexp(answers, -self._scale)
        votes = np.bincount(item, minlength=len(point))
        k, m = np.maximum(votes, 1), totals(point, np.minimum(votes, 1.0), points)
        means = totals(item, answers, len(point)) / k
        m[m == 0] = np.nan
        # On a binary grid, so that equal scores tie in whatever order their votes were summed.
        self._scores = np.ldexp(np.rint(np.ldexp(totals(point, means, points) / m, 42)), -42)
        self.values = np.ldexp(self._scores, self._scale)

        errors = (answers - means[item]) / (m[point] * np.sqrt(k * np.maximum(k - 1, 1)))[item]
        self._errors = csr_array((errors, (point[item], rater)), shape=(points, int(rater.max(initial=0)) + 1))
        self._noise = (self._errors * self._errors).sum(axis=1)
        # If votes were independent and equally noisy, a point's noise would be in proportion to the sum of these.
        self._seen = totals(point, (votes > 1) / k, points) / m**2
        self._unseen = totals(point, (votes == 1) / k, points) / m**2

    def ceiling(self, chosen: Mask) -> float | None:
        """Single votes are taken to be as noisy as the repeated ones. With too few of those, there is no telling."""
        scores, seen, unseen = self._scores[chosen], self._seen[chosen], self._unseen[chosen].sum()
        n = len(scores)
        if n < 3 or np.ptp(scores) == 0 or not _can_tell(seen, unseen):
            return None
        shared = self._errors.T @ (chosen / n)
        noise = (self._noise[chosen].sum() / n - (shared * shared).sum()) * (1 + unseen / seen.sum())
        return rounded(math.sqrt(max(0, round(1 - noise / scores.var(), 12))))


def _can_tell(seen: Values, unseen: float) -> bool:
    """Whether repeated votes are on enough points, or carry at least half of the weight."""
    return int(np.count_nonzero(seen)) >= MIN_REPEATED or rounded(seen.sum()) >= rounded(unseen)
