"""Each bot's mean, and how the means would vary together with new clusters and new raters.

A bot has N rows with scores x and mean p. A row's score comes from answers, each with a pull d on it.

    U_c = sum over cluster c of (x - p) / N      h_c = the cluster's share of the rows
    S_r = sum over rater r of d / N              h_r = the rater's share of the answers, each row weighing the same
    C_cr = the part of S_r that lies in cluster c
    V = sum U_c^2 / (1 - h_c) + max(0, sum S_r^2 / (1 - h_r) - sum C_cr^2)
    df = min(1 / sum h_c^2, 1 / sum h_r^2) - 1

The second term of V is what a rater's answers have in common across clusters. For a difference, take
U_c / sqrt(1 - h_c), S_r / sqrt(1 - h_r) and C_cr of one bot minus those of the other, so that whatever the
two share cancels.
"""

from dataclasses import dataclass

import numpy as np

from evaluation.study import UNKNOWN_RATER, Ids, Values

DENSE_LIMIT = 2**18  # entries; above this a sparse product is quicker, and keeps memory linear


def renumber(ids: Ids) -> Ids:
    """The same groups, numbered from 0."""
    return np.unique(ids, return_inverse=True)[1]


class Groups:
    """Entries grouped by bot and key, for summing."""

    def __init__(self, bots: int, bot: Ids, key: Ids) -> None:
        key = renumber(key)
        self.shape = (bots, int(key.max(initial=0)) + 1)
        pairs, self.group = np.unique(bot * self.shape[1] + key, return_inverse=True)
        self.bot, self.key = np.divmod(pairs, self.shape[1])

    def sums(self, values: Values) -> Values:
        return totals(self.group, values, len(self.bot))

    def products(self, sums: Values) -> Values:
        """At [a, b], the sum over keys of bot a's entry times bot b's."""
        if self.shape[0] * self.shape[1] <= DENSE_LIMIT:
            dense = np.zeros(self.shape)
            dense[self.bot, self.key] = sums
            return np.einsum("ak,bk->ab", dense, dense)
        from scipy.sparse import csr_array

        sparse = csr_array((sums, (self.bot, self.key)), shape=self.shape)
        return (sparse @ sparse.T).toarray()


def totals(group: Ids, values: Values, groups: int) -> Values:
    return np.bincount(group, values, groups).astype(np.float64, copy=False)


class Layout:
    """Who answered about what. Rows have a bot, a unit and a cluster; answers have a row and a rater.

    A unit is a context or a chat. It is also the cluster, unless clusters are raters. An unknown rater is a new
    person each time, and so has nothing in common with anyone.
    """

    def __init__(self, bots: int, bot: Ids, unit: Ids, cluster: Ids, row: Ids, rater: Ids) -> None:
        self.bots, self.bot, self.row = bots, bot, row
        self.rows = np.bincount(bot, minlength=bots)
        self.answers = np.bincount(row, minlength=len(bot))
        self.known = rater != UNKNOWN_RATER
        answer_bot, known_rater = bot[row], renumber(rater[self.known])

        self.clusters = Groups(bots, bot, cluster)
        self.raters = Groups(bots, answer_bot[self.known], known_rater)
        cell = self.clusters.key[self.clusters.group][row[self.known]] * self.raters.shape[1] + known_rater
        self.cells = Groups(bots, answer_bot[self.known], cell)
        self.units = np.bincount(Groups(bots, bot, unit).bot, minlength=bots)
        self.paired = self.clusters.products(np.ones(len(self.clusters.bot))) > 0

        weight = 1 / (self.rows[answer_bot] * self.answers[row])
        self.cluster_share = self.clusters.sums(1 / self.rows[bot])
        self.rater_share = self.raters.sums(weight[self.known])
        by_cluster = totals(self.clusters.bot, self.cluster_share**2, bots)
        by_rater = totals(self.raters.bot, self.rater_share**2, bots)
        by_rater += totals(answer_bot[~self.known], weight[~self.known] ** 2, bots)
        concentration = np.maximum(by_cluster, by_rater)
        self.df = np.round(1 / np.where(concentration > 0, concentration, 1) - 1, 9)


@dataclass(frozen=True)
class Means:
    """One target's mean for each bot, NaN where there is none, with the two terms of their covariance."""

    layout: Layout
    value: Values
    residuals: Values  # U, for each of the layout's clusters
    of_clusters: Values  # [bots, bots]
    of_raters: Values  # [bots, bots]; with what comes of estimating their weights, if they have any
    is_share: bool  # between 0 and 1
    by_rater: bool  # the clusters are raters
    looks: tuple[int | None, ...] = ()  # each bot's last, in a study that may stop early

    def look(self, *bots: int) -> int | None:
        return min((look for bot in bots if self.looks and (look := self.looks[bot]) is not None), default=None)

    def variance(self, a: int, b: int | None = None) -> float:
        """V of bot a's mean, or of a's minus b's. Exactly 0 where clusters differ by no more than rounding error."""
        clusters, raters = self.of_clusters, self.of_raters
        if b is None:
            first, second, noise = clusters[a, a], raters[a, a], 1e-24 * self.value[a] ** 2
        else:
            first, second = (term[a, a] + term[b, b] - 2 * term[a, b] for term in (clusters, raters))
            noise = 1e-12 * (clusters[a, a] + clusters[b, b]) + 1e-24 * (self.value[a] ** 2 + self.value[b] ** 2)
        return float(first + max(0, second)) if first > noise else 0.0


def bot_means(layout: Layout, scores: Values) -> Values:
    return totals(layout.bot, scores, layout.bots) / np.where(layout.rows > 0, layout.rows, np.nan)


def estimate_means(layout: Layout, scores: Values, pulls: Values, is_share: bool, by_rater: bool = False) -> Means:
    """`scores` has x for each row, and `pulls` has d for each answer, centred on 0 within each bot."""
    value = bot_means(layout, scores)
    size = layout.rows[layout.bot]
    residuals = layout.clusters.sums((scores - value[layout.bot]) / size)
    pulls = (pulls / size[layout.row])[layout.known]
    of_clusters = layout.clusters.products(unshrunk(residuals, layout.cluster_share))
    of_raters = layout.raters.products(unshrunk(layout.raters.sums(pulls), layout.rater_share))
    of_raters -= layout.cells.products(layout.cells.sums(pulls))
    return Means(layout, value, residuals, of_clusters, of_raters, is_share, by_rater)


def unshrunk(sums: Values, share: Values) -> Values:
    """A group draws the mean towards itself, which shrinks its residuals. A lone group gets no interval anyway."""
    return sums / np.sqrt(np.maximum(1 - share, 1e-6))
