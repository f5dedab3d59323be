"""Labelling a reply only until no further vote can change either majority.

The majorities are then the full protocol's. But disputed replies get more votes than clear ones, so whatever averages
votes must use only the first ones, which every reply gets however people answer.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluation.study import Ids, Values, Votes

FEWEST_TO_RECOGNISE = 5  # replies that stopped at once
CLEAR_SHARE = 0.7  # of the replies with the fewest votes are unanimous; the rest are waiting for more
STRAY_SHARE = 0.05  # corrections leave some replies with votes that the rule would not have asked for
MISPLACED_SHARE = 0.1  # of disputed replies may have an impossible order of votes, before a table counts as sorted
SHUFFLES = 50


def fewest_votes(raters: int) -> int:
    return raters // 2 + 1


def votes_wanted(raters: int, votes: Any, sensible: Any, specific: Any) -> Any:
    """The votes given, and those that will be needed whatever they say. Takes counts, or arrays of them."""
    lead = np.minimum(np.maximum(sensible, votes - sensible), np.maximum(specific, votes - specific))
    return votes + np.maximum(0, np.minimum(raters - votes, fewest_votes(raters) - lead))


def places(item: Ids) -> Ids:
    """For each vote, how many came before it on its item."""
    return _before(item, np.ones(len(item))).astype(np.int64)


def _before(item: Ids, values: Values) -> Values:
    order = np.argsort(item, kind="stable")
    running = np.cumsum(values[order]) - values[order]
    sums = np.empty(len(item))
    sums[order] = running - running[np.searchsorted(item[order], item[order])]
    return sums


def is_needed(votes: Votes, raters: int) -> NDArray[np.bool_]:
    """Whether each vote's reply was still unsettled when it came."""
    place = places(votes.item)
    yeses = [_before(votes.item, np.nan_to_num(answers)) for answers in (votes.sensible, votes.specific)]
    return votes_wanted(raters, place, *yeses) > place


def chosen(votes: Votes, which: Ids | NDArray[np.bool_]) -> Votes:
    return replace(votes, **{name: column[which] for name, column in vars(votes).items()})


def raters_if_settled(votes: Votes) -> int | None:
    """The full number of raters, where the counts show this rule at work, as in an export that is imported again."""
    _, item, count = np.unique(votes.item, return_inverse=True, return_counts=True)
    yeses = (np.bincount(item, np.nan_to_num(answers), len(count)) for answers in (votes.sensible, votes.specific))
    is_unanimous = np.logical_and(*((yes == 0) | (yes == count) for yes in yeses))
    for raters in np.unique(count)[::-1].tolist():
        if (count > raters).mean() > STRAY_SHARE:  # a few replies with extra votes must not hide the rule
            break
        stopped, went_on = count == fewest_votes(raters), count > fewest_votes(raters)
        enough = min((stopped & is_unanimous).sum(), went_on.sum()) >= FEWEST_TO_RECOGNISE
        if enough and is_unanimous[went_on].mean() <= STRAY_SHARE and is_unanimous[stopped].mean() >= CLEAR_SHARE:
            return raters
    return None


def possible_order(votes: Votes, raters: int) -> Ids:
    """The votes' positions as they stand or, if a table has been sorted since, in an order that the rule allows.

    All such orders of a reply's votes are equally likely, so one drawn at random is as good as the true one.
    """
    order, chance = np.arange(len(votes.item)), np.random.default_rng(0)
    misplaced = np.unique(votes.item[~is_needed(votes, raters)])
    if len(misplaced) <= MISPLACED_SHARE * (places(votes.item) == fewest_votes(raters)).sum():
        return order
    redo = order.copy()
    for _ in range(SHUFFLES):
        order[redo] = chance.permutation(order[redo])
        shuffled = chosen(votes, order[redo])
        redo = redo[np.isin(shuffled.item, shuffled.item[~is_needed(shuffled, raters)])]
    return order
