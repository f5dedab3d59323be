"""A table of scores from someone's own metrics: bot, conversation, turn, then a column for each metric."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import BinaryIO

from evaluation.formats import csv, limits, values
from evaluation.formats.faults import LineError, in_file, shown
from evaluation.formats.table import columns
from evaluation.formats.table.cells import SheetCells
from evaluation.records import InputError


@dataclass(frozen=True, slots=True)
class ScoreRow:
    line: int
    bot: str
    conversation: str | None
    turn: int | None
    values: dict[str, float]


def read_scores(stream: BinaryIO, name: str, questions: Sequence[str] = ()) -> Iterator[ScoreRow]:
    """The columns of a label table with these `questions` are passed over, so a metric can be added to an export."""
    passed_over = {*columns.header(questions), *columns.ROW_NAMES}
    with in_file(name):
        if PurePath(name).suffix.lower() not in (".csv", ".tsv"):
            raise InputError("the file's name must end with .csv or .tsv")
        lines, cells = csv.table_of(stream)
        names, found = _header(lines), False
        for line, row in lines:
            if any(str(cell).strip() for cell in row) and columns.names_in(row) != names:
                try:
                    if line > limits.ROWS:
                        raise InputError(f"there are more than {limits.ROWS:,} rows; split the file")
                    if len(row) < len(names) or any(str(cell).strip() for cell in row[len(names) :]):
                        raise InputError(f"the row has {len(row)} cells, and the header {len(names)}")
                    scored = _row(line, dict(zip(names, row, strict=False)), cells, passed_over)
                except InputError as error:
                    raise LineError(line, error) from None
                found |= bool(scored.values)
                yield scored
        if not found:
            raise InputError("there is no score in it; give each metric a column of numbers")


def _header(lines: Iterator[columns.Line]) -> list[str]:
    for line, row in islice(lines, limits.HEADER_LINES):
        if "bot" in (names := columns.names_in(row)):
            if twice := next((name for name in names if name and names.count(name) > 1), None):
                raise LineError(line, f"two columns are named {shown(twice)}")
            if len(names) > limits.COLUMNS:
                raise LineError(line, f"there are more than {limits.COLUMNS:,} columns")
            return names
    raise InputError("it needs a header with the column bot, perhaps conversation and turn, and one for each metric")


def _row(line: int, given: dict[str, object], cells: SheetCells, passed_over: set[str]) -> ScoreRow:
    bot, conversation = (values.name(cells.name(given.get(name), name), name) for name in ("bot", "conversation"))
    metrics = [name for name in given if name not in passed_over]
    answers = {name: cells.answer(given.get(name), name) for name in ("turn", *metrics)}
    numbers = {name: float(values.number(answer, name)) for name, answer in answers.items() if not _is_absent(answer)}
    turn = numbers.pop("turn", None)
    if bot is None:
        raise InputError("'bot' is empty")
    if turn is not None and (conversation is None or turn != int(turn)):
        raise InputError("'turn' must be a whole number, in a row that names its conversation")
    for name in numbers:
        values.name(name, "a metric's name", limits.BOT_CHARACTERS)
    return ScoreRow(line, bot, conversation, None if turn is None else int(turn), numbers)


def _is_absent(answer: object) -> bool:
    return values.missing(answer) or str(answer).lower() == "nan"
