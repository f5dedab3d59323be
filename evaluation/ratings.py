"""Ratings of whole conversations, and answers to a campaign's own questions."""

import numpy as np

from evaluation.design import Items, cluster_replies
from evaluation.study import Ids, Ratings, Values
from evaluation.variance import Groups, Layout, Means, bot_means, estimate_means, renumber, totals


def mean_ratings(ratings: Ratings, bots: int) -> tuple[Means, Items, Values]:
    """The mean over a bot's conversations, or turns, of each one's mean. One of k answers y has the pull (y - p) / k.

    Also gives what was rated, and the answers that count.
    """
    given = np.isfinite(ratings.value)
    bot, conversation, rater = ratings.bot[given], ratings.conversation[given], ratings.rater[given]
    if ratings.turn is None:
        chats = Groups(bots, bot, conversation)
        protocol, layout = None, Layout(bots, chats.bot, chats.key, chats.key, chats.group, rater)
        items = Items(chats.bot, _per_row(chats, conversation), None, None, chats.group, rater)
    else:
        turn = ratings.turn[given]
        turns = Groups(bots, bot, renumber(conversation) * len(turn) + renumber(turn))
        context = turns.key if ratings.context is None else _per_row(turns, ratings.context[given])
        conversation = _per_row(turns, conversation)
        protocol, layout, cluster = cluster_replies(bots, turns.bot, conversation, context, turns.group, rater)
        items = Items(turns.bot, conversation, _per_row(turns, turn), cluster, turns.group, rater, protocol)
    value = ratings.value[given]
    scores = totals(layout.row, value, len(layout.bot)) / layout.answers
    pulls = (value - bot_means(layout, scores)[bot]) / layout.answers[layout.row]
    return estimate_means(layout, scores, pulls, ratings.is_share, by_rater=protocol == "interactive"), items, value


def _per_row(rows: Groups, ids: Ids) -> Ids:
    """The id that all of each row's answers share."""
    shared = np.empty(len(rows.bot), dtype=np.int64)
    shared[rows.group] = ids
    return shared
