"""Labels on pairs, as columns."""

import numpy as np
from django.db.models import BigIntegerField, OuterRef, Subquery
from django.db.models.functions import Coalesce

from evaluation.pairwise import clusters_of
from evaluation.records import OUTCOMES, PAIR_ANSWERS
from evaluation.study import Preferences
from webapp.models import Item, Turn
from webapp.queries.label_columns import LabelColumns, as_ids
from webapp.queries.pieces import pieces


def preferences_of(labels: LabelColumns, place: dict[int, int]) -> Preferences | None:
    if not any(answers.get("outcome") in OUTCOMES for answers in labels.answers):
        return None
    fields = (
        "pk",
        "conversation__bot",
        "rival__bot",
        "conversation",
        "rival",
        _context("conversation"),
        _context("rival"),
    )
    pairs = sorted(
        (pk, place[first], place[second], *rest)
        for items in pieces(Item.objects.filter(task=Item.Task.COMPARE), place)
        for pk, first, second, *rest in items.values_list(*fields)
    )
    table = as_ids(pairs).reshape(-1, len(fields))
    labels = labels.chosen(np.isin(labels.item, table[:, 0]))
    if not len(labels.item):
        return None
    outcome, side = (
        np.array([numbers.get(str(answers.get(key)), np.nan) for answers in labels.answers], float)[labels.answer]
        for key, numbers in PAIR_ANSWERS.items()
    )
    table = table[np.isin(table[:, 0], labels.item)]
    row = np.searchsorted(table[:, 0], labels.item)
    cluster = clusters_of(chats=table[:, 3:5], contexts=table[:, 5:])[row]
    return Preferences(labels.item, cluster, table[row, 1], table[row, 2], labels.rater, outcome, side)


def _context(side: str) -> Coalesce:
    """Of its last reply."""
    replies = Turn.objects.filter(conversation=OuterRef(side), role="assistant").order_by("-position")
    return Coalesce(Subquery(replies.values("context_key")[:1]), side, output_field=BigIntegerField())
