"""Excluded labels that an import stored under several bots, though each was given once."""

from itertools import batched

import numpy as np

from evaluation.repeats import Repeats
from evaluation.study import Ids
from evaluation.variance import renumber
from webapp.models import Conversation, Label
from webapp.queries.label_columns import Excluded
from webapp.queries.records import as_records
from webapp.queries.replies import CONVERSATION, ITEM, TEXT

AT_ONCE = 500


def repeated_exclusions(turns: Ids) -> Excluded:
    """Takes what `shared_again` returns."""
    imported = turns[turns[:, TEXT] != 0]
    item = renumber(imported[:, ITEM])
    repeats, found = Repeats(), Excluded()
    for ids in batched(np.unique(imported[np.bincount(item)[item] > 1, CONVERSATION]).tolist(), AT_ONCE, strict=False):
        left_out = Label.objects.filter(item__conversation__in=ids, excluded__isnull=False)
        for record in as_records(Conversation.objects.filter(pk__in=left_out.values("item__conversation"))).values():
            again = [label for _, labels, is_repeat in repeats.labels_in(record) if is_repeat for label in labels]
            found.update((each.rater, each.excluded) for each in again if each.excluded and each.source != "model")
    return found
