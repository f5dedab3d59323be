"""Join votes to replies, and work out from the data alone which replies are not independent."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from evaluation.settling import fewest_votes, places
from evaluation.study import UNKNOWN_RATER, Ids, Study, Votes
from evaluation.variance import Layout, renumber

Protocol = Literal["static", "interactive", "third-party"]


@dataclass(frozen=True, eq=False)
class Items:
    """The turns or conversations that people answered about, and then for each answer its item and its rater."""

    bot: Ids
    conversation: Ids
    turn: Ids | None
    cluster: Ids | None  # None for conversations
    row: Ids
    rater: Ids
    protocol: Protocol | None = None


@dataclass(frozen=True)
class Design:
    """The labelled replies as the rows of a layout. A vote on a shared item appears there once for each reply."""

    protocol: Protocol | None
    layout: Layout
    votes: Votes  # those that count, each once, with items numbered from 0
    vote: Ids  # for each of the layout's answers, its position in `votes`
    item: Ids  # for each of the layout's rows, its number in `votes`
    items: Items
    settled_of: int | None = None

    @cached_property
    def place(self) -> Ids:
        return places(self.votes.item)

    @cached_property
    def is_unconditional(self) -> NDArray[np.bool_]:
        """For each vote, whether it would have been asked for whatever the others said."""
        if self.settled_of is None:
            return np.ones(len(self.votes.item), bool)
        return self.place < fewest_votes(self.settled_of)


def infer_design(study: Study) -> Design:
    votes, replies = study.votes, study.replies
    answered = ~np.isnan(votes.sensible)
    counted = answered & np.isin(votes.item, replies.item)
    labelled = np.isin(replies.item, votes.item[answered])
    items, item = np.unique(votes.item[counted], return_inverse=True)
    votes = Votes(item, votes.rater[counted], votes.sensible[counted], votes.specific[counted])
    reply_item = np.searchsorted(items, replies.item[labelled])
    row, vote = join(reply_item, item)

    bot, chat, rater = replies.bot[labelled], replies.conversation[labelled], votes.rater[vote]
    protocol, layout, cluster = cluster_replies(len(study.bots), bot, chat, replies.context[labelled], row, rater)
    turn = None if replies.turn is None else replies.turn[labelled]
    rated = Items(bot, chat, turn, cluster, row, rater, protocol)
    return Design(protocol, layout, votes, vote, reply_item, rated, study.settled_of)


def cluster_replies(
    bots: int, bot: Ids, conversation: Ids, context: Ids, row: Ids, rater: Ids
) -> tuple[Protocol | None, Layout, Ids]:
    """Static replies cluster by context, chats with several labelled turns by chat, and interactive chats by rater."""
    chat = renumber(conversation)
    unit, alone = units_of(chat, context)

    protocol: Protocol | None = None if not len(bot) else "static" if alone.all() else "third-party"
    cluster = unit
    if protocol == "third-party" and len(row) == len(bot) and _one_rater_each(chat[row], rater):
        protocol, unit = "interactive", chat
        cluster = np.empty_like(chat)
        cluster[row] = np.where(rater == UNKNOWN_RATER, chat[row], len(chat) + renumber(rater))
        rater = np.full_like(rater, UNKNOWN_RATER)  # the clusters are the raters, so don't count them twice
    return protocol, Layout(bots, bot, unit, cluster, row, rater), cluster


def units_of(chat: Ids, context: Ids) -> tuple[Ids, NDArray[np.bool_]]:
    """Each reply's chat or, if it is alone there, its context; and whether it is alone."""
    alone = np.bincount(chat)[chat] == 1
    return np.where(alone, len(chat) + renumber(context), chat), alone


def join(reply_item: Ids, vote_item: Ids) -> tuple[Ids, Ids]:
    """The positions of every reply and vote that have the same item, in the order of the replies."""
    per_item = np.bincount(vote_item)
    count = per_item[reply_item]
    row = np.repeat(np.arange(len(reply_item)), count)
    within = np.arange(len(row)) - (np.cumsum(count) - count)[row]
    first = (np.cumsum(per_item) - per_item)[reply_item]
    return row, np.argsort(vote_item)[first[row] + within]


def _one_rater_each(chat: Ids, rater: Ids) -> bool:
    someone = np.empty_like(rater)
    someone[chat] = rater
    return bool((someone[chat] == rater).all())
