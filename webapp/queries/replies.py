"""Which replies and conversations each item stands for, as tables of ids."""

from typing import Any

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from evaluation.study import UNKNOWN_RATER, Ids, Replies
from evaluation.variance import renumber
from webapp.models import Bot, Item, Turn
from webapp.queries.label_columns import LabelColumns, as_ids
from webapp.queries.metric_columns import turn_ids
from webapp.queries.pieces import pieces
from webapp.stages import STAGES

ITEM, BOT, CONVERSATION, CONTEXT, TURN, STAGE, TEXT = range(7)
_TURN_FIELDS = ("conversation__bot", "conversation", "context_key", "position", "conversation__stage", "text_key")


def turns_and_wholes(place: dict[int, int]) -> tuple[Ids, Ids]:
    """In order of item. A whole conversation's row has the first three columns, and then its stage."""
    turn_rows, whole_rows = [], []
    for items in pieces(Item.objects.all(), place):
        turn_rows.append(_table(Turn.objects.filter(item__in=items), ("item", *_TURN_FIELDS), place))
        wholes = items.filter(position=None, rival=None)
        whole_rows.append(_table(wholes, ("pk", "conversation__bot", "conversation", "conversation__stage"), place))
        twins = ("pk", "conversation__twins__bot", "conversation__twins", "conversation__twins__stage")
        whole_rows.append(_table(wholes.filter(conversation__twins__isnull=False), twins, place))
    turns, whole = _in_order(turn_rows, 7), _in_order(whole_rows, 4)
    turns[:, TURN] = turn_ids(turns[:, CONVERSATION], turns[:, TURN])
    return turns, whole


def scored(table: Ids, stages: Ids, bots: list[Bot]) -> Ids:
    """Without rechecks, or what came after a bot's last look: mostly replies that it shares, and so no fair sample."""
    last = as_ids([*(bot.rests_since or STAGES for bot in bots), -1])
    return table[stages <= last[table[:, BOT]]]


def as_replies(turns: Ids) -> Replies:
    return Replies(*turns[:, :TEXT].T)


def _table(rows: QuerySet[Any], fields: tuple[str, ...], place: dict[int, int]) -> Ids:
    """Each bot's id gives way to its position."""
    table = as_ids(list(rows.values_list(*fields))).reshape(-1, len(fields))
    table[:, BOT] = [place[bot_id] for bot_id in table[:, BOT].tolist()]
    return table


def _in_order(tables: list[Ids], width: int) -> Ids:
    table = np.concatenate([as_ids([]).reshape(0, width), *tables])
    return table[np.argsort(table[:, ITEM], kind="stable")]


def shared_again(turns: Ids, labels: LabelColumns, is_counted: NDArray[np.bool_]) -> Ids:
    """A file gives a shared label once for each bot. Replies that match in text and in every label are rejoined."""
    imported = np.flatnonzero(turns[:, TEXT])
    said = renumber(turns[imported, CONTEXT] ^ turns[imported, TEXT])
    alike = imported[np.bincount(said)[said] > 1]
    if not len(alike):
        return turns
    theirs = np.isin(labels.item, turns[alike, ITEM])
    given: dict[int, set[tuple[int, int, int]]] = {}
    for item, rater, answer, counts in (
        np.stack([labels.item, labels.rater, labels.answer, is_counted]).T[theirs].tolist()
    ):
        given.setdefault(item, set()).add((rater, answer if rater != UNKNOWN_RATER else -item, counts))
    firsts: dict[object, tuple[int, int]] = {}
    for row in alike:
        item, bot, _, context, _, _, text = turns[row].tolist()
        first_item, first_bot = firsts.setdefault((context, text, frozenset(given.get(item, ()))), (item, bot))
        if first_bot != bot:
            turns[row, ITEM] = first_item
    return turns
