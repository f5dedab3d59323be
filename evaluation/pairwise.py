"""Which of two replies or chats people prefer. docs/pairwise.md has the method and the keys."""

import math
from typing import Any

import numpy as np
from scipy.special import logit, stdtr

from evaluation.bradley_terry import Pairs, groups_of, scores_in
from evaluation.comparison import p_columns, six_digits
from evaluation.intervals import Difference, mean_interval
from evaluation.study import Ids, Preferences, Study
from evaluation.variance import Layout, estimate_means, renumber

_OUTCOMES = {"wins": 1, "ties": 0.5, "losses": 0}


def pairwise_results(study: Study) -> dict[str, Any] | None:
    if (given := study.preferences) is None or not len(given.item):
        return None
    pairs, names = _pairs(given), [bot.name for bot in study.bots]
    return {
        "labels": len(pairs.row),
        "pairs": len(pairs.a),
        "bots": _bots(pairs, names),
        "win_rates": _win_rates(pairs, names),
        "left": _left(given),
    }


def clusters_of(chats: Ids, contexts: Ids) -> Ids:
    """Equal for pairs that are linked by a chat or a context, however indirectly. Each has a column for each side."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    chat = renumber(chats).reshape(-1, 2)
    context = chat.size + renumber(contexts).reshape(-1, 2)
    ends = np.concatenate([chat[:, 0], chat.ravel()]), np.concatenate([chat[:, 1], context.ravel()])
    links = coo_array((np.ones(len(ends[0])), ends), shape=(2 * chat.size,) * 2)
    return connected_components(links, directed=False)[1][chat[:, 0]].astype(np.int64)


def _pairs(given: Preferences) -> Pairs:
    _, first, row = np.unique(given.item, return_index=True, return_inverse=True)
    a, b = np.minimum(given.first, given.second), np.maximum(given.first, given.second)
    outcome = np.where(given.first == a, given.outcome, 1 - given.outcome)
    return Pairs(a[first], b[first], given.cluster[first], row, given.rater, outcome)


def _bots(pairs: Pairs, names: list[str]) -> list[dict[str, Any]]:
    sides, means = np.concatenate([pairs.a, pairs.b]), pairs.means
    played = np.bincount(sides, minlength=len(names))
    points = np.bincount(sides, np.concatenate([means, 1 - means]), len(names))
    rows: list[dict[str, Any]] = [
        {"name": name, "pairs": int(count), "score": None, "group": None, "why_no_score": _why(int(count), won)}
        for name, count, won in zip(names, played, points, strict=True)
    ]
    for number, group in enumerate(groups_of(pairs, len(names)), 1):
        for bot, score in zip(group, scores_in(group, pairs), strict=True):
            rows[bot] |= {"score": score, "group": number, "why_no_score": None}
    return rows


def _why(pairs: int, points: float) -> str:
    if not pairs:
        return "not compared"
    return "won every time" if points == pairs else "lost every time" if not points else "only one-sided results"


def _win_rates(pairs: Pairs, names: list[str]) -> list[dict[str, Any]]:
    bots = (pairs.a * len(names) + pairs.b)[pairs.row]
    order = np.argsort(bots, kind="stable")
    matches = [pairs.of_labels(labels) for labels in np.split(order, np.flatnonzero(np.diff(bots[order])) + 1)]
    results = [_against_half(match) for match in matches]
    return [
        {
            "a": names[match.a[0]],
            "b": names[match.b[0]],
            "pairs": len(match.a),
            **{name: int((match.outcome == outcome).sum()) for name, outcome in _OUTCOMES.items()},
            "win_rate": rate,
            **tests,
        }
        for match, (rate, _), tests in zip(matches, results, p_columns(results), strict=True)
    ]


def _left(given: Preferences) -> dict[str, Any] | None:
    """Each label that picked a known side weighs the same."""
    picked = (given.outcome != 0.5) & ~np.isnan(given.first_was_left)
    if not (count := int(picked.sum())):
        return None
    won, nobody = (given.outcome == given.first_was_left)[picked].astype(float), np.zeros(count, np.int64)
    share, p = _against_half(Pairs(nobody, nobody, given.cluster[picked], np.arange(count), given.rater[picked], won))
    return {"labels": count, "share": share, "p": None if p is None else six_digits(p)}


def _against_half(pairs: Pairs) -> Difference:
    """The mean of the pairs' mean outcomes, and the p-value that is under 0.05 just when its interval excludes 0.5."""
    layout = Layout(1, np.zeros_like(pairs.a), pairs.cluster, pairs.cluster, pairs.row, pairs.rater)
    scores = pairs.means
    means = estimate_means(layout, scores, (pairs.outcome - scores.mean()) / pairs.votes[pairs.row], is_share=True)
    share, value = mean_interval(means, 0), float(means.value[0])
    if share is None or share["low"] is None:
        return share, None
    if error := math.sqrt(means.variance(0)):
        statistic = abs(logit(value)) * value * (1 - value) / error
    else:
        statistic = math.sqrt(layout.units[0] * abs(2 * value - 1))
    return share, float(2 * stdtr(layout.df[0], -statistic))
