"""People's labels, as columns."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from evaluation.records import Answers
from evaluation.study import UNKNOWN_RATER, Ids, Values, Votes
from webapp.models import Item, Label
from webapp.queries.pieces import pieces
from webapp.queries.records import ANSWERS_AS_TEXT, parse_answers

Excluded = Counter[tuple[str | None, str]]  # by rater and rule


@dataclass(frozen=True)
class LabelColumns:
    """An item's labels are in the order in which they came."""

    item: Ids
    rater: Ids
    answer: Ids  # a position in `answers`
    answers: list[Answers]  # each distinct set once

    def chosen(self, which: Ids | NDArray[np.bool_]) -> LabelColumns:
        return LabelColumns(self.item[which], self.rater[which], self.answer[which], self.answers)

    def numbers(self, question: str) -> Values:
        return np.array([each.get(question, np.nan) for each in self.answers], float)[self.answer]

    def votes(self) -> Votes:
        return Votes(self.item, self.rater, self.numbers("sensible"), self.numbers("specific"))


def as_ids(numbers: Sequence[Any]) -> Ids:
    return np.array(numbers, np.int64)


def peoples_labels() -> QuerySet[Label]:
    """A model's labels are never part of people's scores."""
    return Label.objects.exclude(source=Label.Source.MODEL)


def labels_on(bots: Iterable[int]) -> tuple[LabelColumns, NDArray[np.bool_], Excluded]:
    """All labels, whether each counts, and the number of the others."""
    labels = peoples_labels().values_list("item", "rater", ANSWERS_AS_TEXT, "excluded", "pk")
    raters: dict[str | None, int] = defaultdict(count().__next__, {None: UNKNOWN_RATER})
    spellings: dict[str, int] = defaultdict(count().__next__)
    item, rater, answer, not_counted = array("q"), array("q"), array("q"), array("q")
    excluded = Excluded()
    for items in pieces(Item.objects.all(), bots):
        rows = sorted(labels.filter(item__in=items), key=itemgetter(4))
        if set(map(itemgetter(3), rows)) - {None}:
            not_counted.extend([at for at, row in enumerate(rows, len(item)) if row[3] is not None])
            excluded.update((row[1], row[3]) for row in rows if row[3] is not None)
        item.extend(map(itemgetter(0), rows))
        rater.extend(map(raters.__getitem__, map(itemgetter(1), rows)))
        answer.extend(map(spellings.__getitem__, map(itemgetter(2), rows)))
    is_counted = np.ones(len(item), bool)
    is_counted[as_ids(not_counted)] = False
    answers = [parse_answers(text) for text in spellings]
    return LabelColumns(as_ids(item), as_ids(rater), as_ids(answer), answers), is_counted, excluded
