"""Labels on pairs, as columns."""

import numpy as np

from evaluation.study import Preferences
from webapp.models import Item
from webapp.queries.label_columns import LabelColumns, as_ids
from webapp.queries.pieces import pieces

OUTCOMES = {"win": 1, "tie": 0.5, "loss": 0}  # for an item's conversation, against its rival
SIDES = {"left": 1, "right": 0}  # where that conversation was shown


def preferences_of(labels: LabelColumns, place: dict[int, int]) -> Preferences | None:
    if not any(answers.get("outcome") in OUTCOMES for answers in labels.answers):
        return None
    pairs = sorted(
        (pk, rank, place[first], place[second])
        for items in pieces(Item.objects.filter(task=Item.Task.COMPARE), place)
        for pk, rank, first, second in items.values_list("pk", "rank", "conversation__bot", "rival__bot")
    )
    table = as_ids(pairs).reshape(-1, 4)
    labels = labels.chosen(np.isin(labels.item, table[:, 0]))
    if not len(labels.item):
        return None
    outcome, side = (
        np.array([numbers.get(str(answers.get(key)), np.nan) for answers in labels.answers], float)[labels.answer]
        for key, numbers in (("outcome", OUTCOMES), ("side", SIDES))
    )
    item, cluster, first, second = table[np.searchsorted(table[:, 0], labels.item)].T
    return Preferences(item, cluster, first, second, labels.rater, outcome, side)
