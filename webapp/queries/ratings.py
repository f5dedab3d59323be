"""Answers to further questions, as numbers that a report can average."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from evaluation.design import join
from evaluation.records import as_number
from evaluation.study import Ids, Ratings, Values
from webapp.models import Campaign
from webapp.queries.label_columns import LabelColumns
from webapp.questions import Question

MOST_OPTIONS = 12
REPEATS = 3  # how often, on average, each text must recur for an undeclared question to be taken as a choice


def ratings_of(
    campaign: Campaign, wholes: Ids, of_wholes: LabelColumns, turns: Ids, of_turns: LabelColumns
) -> dict[str, Ratings]:
    """`wholes` has rows of item, bot and conversation. `turns` has context and turn too."""
    declared = {question.name: question for question in campaign.rules.questions}
    ratings: dict[str, Ratings] = {}
    for table, labels in ((wholes, of_wholes), (turns, of_turns)) if campaign.further_questions else ():
        row, label = _joined(table[:, 0], labels.item)
        used, which, counts = np.unique(labels.answer[label], return_inverse=True, return_counts=True)
        about, raters = table[row], labels.rater[label]
        for question in campaign.further_questions:
            given = [labels.answers[index].get(question) for index in used]
            if not (count := sum(n for n, answer in zip(counts, given, strict=True) if answer is not None)):
                continue
            stated = declared[question].better if question in declared else None
            for name, values, is_share in _numeric_forms(question, given, int(count), declared.get(question)):
                chosen = ~np.isnan(values[which])
                rows = about[chosen]
                turn, context = (rows[:, 4], rows[:, 3]) if table is turns else (None, None)
                columns = rows[:, 1], rows[:, 2], raters[chosen], values[which][chosen], turn, context
                rated = Ratings(*columns, is_share=is_share, better=stated or (None if is_share else "higher"))
                ratings[f"{name} (per turn)" if name in ratings else name] = rated
    return ratings


def _joined(row_item: Ids, label_item: Ids) -> tuple[Ids, Ids]:
    """Identical replies share an item, and each has its labels."""
    rows, labels = np.flatnonzero(np.isin(row_item, label_item)), np.flatnonzero(np.isin(label_item, row_item))
    items, item = np.unique(label_item[labels], return_inverse=True)
    row, label = join(np.searchsorted(items, row_item[rows]), item)
    return rows[row], labels[label]


def _numeric_forms(
    name: str, answers: Sequence[Any], count: int, declared: Question | None
) -> Iterator[tuple[str, Values, bool]]:
    """A question's targets: each one's name, its value for each of the `answers`, and whether it is a share.

    A choice has a target for each option, and free text has none. An imported question's type is read off its
    `count` answers, so that an export imports to the same report.
    """
    given = {answer for answer in answers if answer is not None}
    numbers = {answer: as_number(answer) for answer in given}
    options: list[Any] = []
    if declared is None and None in numbers.values():
        is_choice = all(isinstance(answer, str) for answer in given) and len(given) <= min(
            MOST_OPTIONS, count / REPEATS
        )
        options = sorted(given) if is_choice else []
    elif declared and declared.type in ("choice", "text"):
        options = declared.options
    else:
        is_share = declared.type == "yes_no" if declared else set(numbers.values()) <= {0, 1}
        yield name, np.array([numbers.get(answer, np.nan) for answer in answers], float), is_share
    for option in options:
        yield f"{name}: {option}", np.array([np.nan if a is None else a == option for a in answers], float), True
