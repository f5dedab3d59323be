"""Bradley-Terry scores: bot a is preferred to bot b with probability expit(s_a - s_b).

The scores maximise the likelihood of the pairs' mean outcomes x. To first order, a pair moves a score by
g (x - m), where m is its fitted probability and g comes from the inverse information. Those moves are summed by
cluster and by rater as in variance.py. A cluster's or a rater's share h is its share of sum g^2 m (1 - m), so a score
that rests on a few pairs gets few degrees of freedom, however many other pairs there are.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from evaluation.intervals import Estimate, critical_t, estimate
from evaluation.study import UNKNOWN_RATER, Ids, Values
from evaluation.variance import renumber, totals

MOST_STEPS = 200


@dataclass(frozen=True)
class Pairs:
    """Pairs of replies, and then the labels on them."""

    a: Ids  # a bot, below b
    b: Ids
    cluster: Ids
    row: Ids  # for each label, its pair
    rater: Ids
    outcome: Values  # for a

    @property
    def votes(self) -> Ids:
        return np.bincount(self.row, minlength=len(self.a))

    @property
    def means(self) -> Values:
        return totals(self.row, self.outcome, len(self.a)) / self.votes

    def of_labels(self, which: Ids | NDArray[np.bool_]) -> "Pairs":
        kept, row = np.unique(self.row[which], return_inverse=True)
        return Pairs(self.a[kept], self.b[kept], self.cluster[kept], row, self.rater[which], self.outcome[which])


def groups_of(pairs: Pairs, bots: int) -> list[list[int]]:
    """Two bots or more, each with a chain of wins or ties to every other. Only such gaps are finite (Ford 1957)."""
    from scipy.sparse.csgraph import connected_components

    scored_on, means = np.zeros((bots, bots), bool), pairs.means
    scored_on[pairs.a[means > 0], pairs.b[means > 0]] = scored_on[pairs.b[means < 1], pairs.a[means < 1]] = True
    part = connected_components(scored_on, connection="strong")[1]
    groups = [np.flatnonzero(part == each).tolist() for each in dict.fromkeys(part.tolist())]
    return [group for group in groups if len(group) > 1]


def scores_in(group: list[int], pairs: Pairs) -> list[Estimate | None]:
    """From the pairs within the group. They average 0."""
    pairs = pairs.of_labels((np.isin(pairs.a, group) & np.isin(pairs.b, group))[pairs.row])
    a, b = np.searchsorted(group, pairs.a), np.searchsorted(group, pairs.b)
    scores, inverse = _fit(a, b, pairs.means, len(group))
    spread = _Spread(pairs, expit(scores[a] - scores[b]))
    margins = (spread.margin(row[a] - row[b]) for row in inverse)
    return [estimate(score, score - margin, score + margin) for score, margin in zip(scores, margins, strict=True)]


def _fit(a: Ids, b: Ids, means: Values, bots: int) -> tuple[Values, Values]:
    """By Newton's method, with the inverse of the information."""
    wins = totals(a * bots + b, means, bots**2) + totals(b * bots + a, 1 - means, bots**2)
    wins, scores = wins.reshape(bots, bots), np.zeros(bots)

    def likelihood(at: Values) -> float:
        return float((wins * log_expit(at[:, None] - at)).sum())

    for _ in range(MOST_STEPS):
        chance = expit(scores[:, None] - scores)
        weights = (wins + wins.T) * chance * chance.T
        # The constant pins the scores' mean, which the data leave free.
        inverse = np.linalg.inv(np.diag(weights.sum(1)) - weights + 1 / bots) - 1 / bots
        step = inverse @ (wins * chance.T - wins.T * chance).sum(1)
        if abs(step).max() < 1e-11:
            break
        while abs(step).max() > 1e-3 and likelihood(scores + step) < likelihood(scores):
            step /= 2
        scores = scores + step
    return scores, inverse


class _Spread:
    """How a sum over the pairs of g (x - m) would vary with new clusters and new raters."""

    def __init__(self, pairs: Pairs, fitted: Values) -> None:
        self.row, self.known = pairs.row, pairs.rater != UNKNOWN_RATER
        votes, chance = pairs.votes[pairs.row], fitted[pairs.row]
        self.residual, self.weight = (pairs.outcome - chance) / votes, chance * (1 - chance) / votes
        self.cluster = renumber(pairs.cluster)[pairs.row]
        self.rater = renumber(pairs.rater[self.known])
        self.cell = renumber(self.cluster[self.known] * len(self.row) + self.rater)

    def margin(self, leverage: Values) -> float:
        """NaN where there is too little data, or no variation to go by."""
        pulls, shares = leverage[self.row] * self.residual, leverage[self.row] ** 2 * self.weight
        shares /= shares.sum()
        of_clusters, by_cluster = _summed(self.cluster, pulls, shares)
        of_raters, by_rater = _summed(self.rater, pulls[self.known], shares[self.known])
        of_raters -= (np.bincount(self.cell, pulls[self.known]) ** 2).sum()
        by_rater += (shares[~self.known] ** 2).sum()
        t = critical_t(round(1 / by_cluster), round(1 / max(by_cluster, by_rater) - 1, 9))
        return t * math.sqrt(of_clusters + max(0, of_raters)) if of_clusters > 1e-18 else math.nan


def _summed(group: Ids, pulls: Values, shares: Values) -> tuple[float, float]:
    """sum S^2 / (1 - h), and sum h^2."""
    share = np.bincount(group, shares)
    return float((np.bincount(group, pulls) ** 2 / np.maximum(1 - share, 1e-6)).sum()), float((share**2).sum())
