"""Prediction-powered inference with a tuned weight (PPI++: Angelopoulos, Duchi and Zrnic 2023).

People label a random sample of a bot's replies, and a judge gives f to all of them. The gap

    g = the mean of f over all the replies - its mean over the labelled ones

is 0 on average whatever the judge is like, and shows how the sample was luckier than the rest. With people's score p
and its residuals U_c as in variance.py, and G_c for cluster c's part in g:

    estimate = p + w g        w = max(0, -sum U_c G_c / sum G_c^2)        R_c = U_c + w G_c
    the clusters' term = sum R_c^2 + 2 sum (R_c G_c)^2 / sum G_c^2

The last part is the price of estimating w: once for its error, and once since it flatters its own residuals. If that
leaves no gain, w is 0. The raters' term stays as it is, since a judge knows nothing of who labelled. A difference takes
one bot's U and G less the other's, and has a weight of its own: what helps each score may harm their difference.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evaluation.intervals import Difference, Estimate, difference_interval, mean_interval
from evaluation.study import Ids, Values
from evaluation.variance import Means, totals, unshrunk

MIN_CLUSTERS = 20  # labelled and judged; a weight from fewer is too rough for the interval to hold


class Powered:
    """One target. The judged replies' clusters are numbered as the layout's, and those that it lacks come after."""

    def __init__(self, means: Means, bot: Ids, cluster: Ids, is_labelled: NDArray[np.bool_], judged: Values) -> None:
        self._means, layout = means, means.layout
        size = max(layout.clusters.shape[1], int(cluster.max(initial=0)) + 1)
        self._people, self._judge = np.zeros((2, layout.bots, size))  # U and G
        self._people[layout.clusters.bot, layout.clusters.key] = unshrunk(means.residuals, layout.cluster_share)
        self._gap = np.zeros(layout.bots)
        for index in range(layout.bots):
            every, sample = bot == index, (bot == index) & is_labelled
            if len(np.unique(cluster[sample])) >= MIN_CLUSTERS and np.ptp(judged[every]) > 0:
                whole, part = (_mean(judged[rows], cluster[rows], size) for rows in (every, sample))
                self._gap[index], self._judge[index] = whole[0] - part[0], whole[1] - part[1]

    def score(self, bot: int) -> tuple[Estimate | None, float]:
        """With the judge's weight."""
        means, weight = self._corrected(bot)
        if not 0 < means.value[bot] < 1:
            return mean_interval(self._means, bot), 0.0
        return mean_interval(means, bot), weight

    def difference(self, a: int, b: int) -> tuple[Difference, float]:
        means, weight = self._corrected(a, b)
        if not -1 < means.value[a] - means.value[b] < 1:
            return difference_interval(self._means, a, b), 0.0
        return difference_interval(means, a, b), weight

    def _corrected(self, a: int, b: int | None = None) -> tuple[Means, float]:
        """People's means with the whole correction put on bot a. They are good for this one figure only."""
        people, judge, gap = self._people[a], self._judge[a], self._gap[a]
        if b is not None:
            people, judge, gap = people - self._people[b], judge - self._judge[b], gap - self._gap[b]
        if (spread := judge @ judge) <= 1e-20 or not self._means.variance(a, b):
            return self._means, 0.0
        weight = max(0.0, float(-(people @ judge) / spread))
        residuals = people + weight * judge
        gain = people @ people - residuals @ residuals - 2 * ((residuals * judge) ** 2).sum() / spread
        if gain <= 0:
            return self._means, 0.0
        value, of_clusters = self._means.value.copy(), self._means.of_clusters.copy()
        value[a] += weight * gap
        of_clusters[a, a] -= gain
        return replace(self._means, value=value, of_clusters=of_clusters), weight


def _mean(values: Values, cluster: Ids, size: int) -> tuple[float, Values]:
    """With each cluster's part in its error."""
    mean, share = float(values.mean()), np.bincount(cluster, minlength=size) / len(values)
    return mean, unshrunk(totals(cluster, values - mean, size) / len(values), share)
