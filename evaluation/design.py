"""Join votes to replies, and work out from the data alone which replies are not independent."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evaluation.study import UNKNOWN_RATER, Ids, Study, Votes
from evaluation.variance import Layout, renumber

Protocol = Literal["static", "interactive", "third-party"]


@dataclass(frozen=True)
class Design:
    """The labelled replies as the rows of a layout. A vote on a shared item appears there once for each reply."""

    protocol: Protocol | None
    layout: Layout
    votes: Votes  # those that count, each once, with items numbered from 0
    vote: Ids  # for each of the layout's answers, its position in `votes`


def infer_design(study: Study) -> Design:
    """Static replies cluster by context, chats with several labelled turns by chat, and interactive chats by rater."""
    votes, replies = study.votes, study.replies
    answered = ~np.isnan(votes.sensible)
    counted = answered & np.isin(votes.item, replies.item)
    labelled = np.isin(replies.item, votes.item[answered])
    items, item = np.unique(votes.item[counted], return_inverse=True)
    votes = Votes(item, votes.rater[counted], votes.sensible[counted], votes.specific[counted])
    row, vote = _join(np.searchsorted(items, replies.item[labelled]), item)

    bot, rater = replies.bot[labelled], votes.rater[vote]
    chat = renumber(replies.conversation[labelled])
    alone = np.bincount(chat)[chat] == 1
    unit = np.where(alone, len(chat) + renumber(replies.context[labelled]), chat)

    protocol: Protocol | None = None if not len(bot) else "static" if alone.all() else "third-party"
    cluster = unit
    if protocol == "third-party" and len(row) == len(bot) and _one_rater_each(chat, rater):
        protocol, unit = "interactive", chat
        cluster = np.where(rater == UNKNOWN_RATER, chat, len(chat) + renumber(rater))
        rater = np.full_like(rater, UNKNOWN_RATER)  # the clusters are the raters, so don't count them twice
    return Design(protocol, Layout(len(study.bots), bot, unit, cluster, row, rater), votes, vote)


def _join(reply_item: Ids, vote_item: Ids) -> tuple[Ids, Ids]:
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
