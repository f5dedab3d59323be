"""The label table as CSV or TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import BinaryIO

from evaluation.formats import limits, text
from evaluation.formats.faults import LineError
from evaluation.formats.labels import written_rule
from evaluation.formats.mapping import AS_IT_IS
from evaluation.formats.table import columns, guard
from evaluation.formats.table.cells import SheetCells
from evaluation.formats.table.flatten import Place, flatten
from evaluation.formats.table.header import HeaderRules
from evaluation.records import Conversation

_SEPARATORS = ",;\t|"
_UNMAPPED = HeaderRules(AS_IT_IS, needs_bot=True)
_NEEDS_QUOTES = re.compile('[",;\t\r\n]')  # whichever separator a spreadsheet assumes, the cell stays whole
_BITS: dict[object, str] = {True: "1", False: "0", None: ""}

csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARACTERS + 1))


def table_of(stream: BinaryIO, rules: HeaderRules = _UNMAPPED) -> tuple[Iterator[columns.Line], SheetCells]:
    """The file's rows, and how to read their cells."""
    lines = text.lines(stream, limits.RECORD_CHARACTERS + 1, newline="")
    top = list(islice(_short(lines), limits.HEADER_LINES))
    separator, spaced = _dialect(top, rules)
    rows = _rows(chain(top, lines), separator, spaced)
    if len(top) > 1 and top[0].startswith('"') and re.match(r'"\d+"', top[1]):
        rows = _with_row_names(rows)
    return rows, SheetCells(decimal_comma=separator == ";")


def write(conversations: Iterable[Conversation], questions: Sequence[str], has_pairs: bool) -> Iterator[bytes]:
    # Not csv.writer, which would scan and quote the same long context again for every label.
    further = columns.further(questions, has_pairs)
    yield (",".join(map(_quoted, columns.header(further, has_pairs))) + "\r\n").encode()
    for place, labels, rival in flatten(conversations, has_pairs):
        start = f"{_place(place)},".encode()
        end = f",{_place(rival)}" if rival else "," * len(columns.RIVAL) * has_pairs
        for label in labels:
            get = label.answers.get
            others = "".join([_answer(get(question)) + "," for question in further]) if further else ""
            seconds = "" if label.seconds is None else label.seconds
            yield (
                start
                + f"{_name(label.rater)},{_BITS[get('sensible')]},{_BITS[get('specific')]},{others}"
                f"{label.source},{seconds},{_name(label.instructions)},{_name(written_rule(label))}{end}\r\n".encode()
            )


def _place(place: Place) -> str:
    bot, name, turn, context, reply = place
    return f"{_name(bot)},{_name(name)},{turn or ''},{_text(context or '')},{_text(reply or '')}"


def _short(lines: Iterator[str]) -> Iterator[str]:
    """Stop looking ahead once a row's worth of text is held."""
    held = 0
    while held <= limits.RECORD_CHARACTERS and (line := next(lines, "")):
        held += len(line)
        yield line


def _dialect(top: list[str], rules: HeaderRules) -> tuple[str, bool]:
    """The separator that makes a header of one of these lines, and whether spaces follow it there."""

    def likeness(choice: tuple[str, str]) -> tuple[bool, tuple[int, int], int]:
        line, separator = choice
        cells = [cell.strip().strip('"') for cell in line.split(separator, limits.COLUMNS)]
        # Where no name is known, the separator is the one that gives the most lines the same width.
        return len(cells) > 1, rules.likeness(cells), widths[separator, line.count(separator)]

    widths = Counter((each, line.count(each)) for line in top for each in _SEPARATORS)
    line, separator = max(((line, each) for line in top or [""] for each in _SEPARATORS), key=likeness)
    return separator, line.count(separator + " ") == line.count(separator)


def _with_row_names(rows: Iterator[columns.Line]) -> Iterator[columns.Line]:
    """R's write.table starts each row with its quoted number, and gives those no cell in the header."""
    (line, header), *first = islice(rows, 2)
    is_short = first and len(first[0][1]) == len(header) + 1 and first[0][1][-1] != ""
    return chain([(line, ["", *header] if is_short else header)], first, rows)


def _rows(lines: Iterator[str], separator: str, spaced: bool) -> Iterator[columns.Line]:
    start, size = 1, 0

    def measured() -> Iterator[str]:
        nonlocal size
        for line in lines:
            size += len(line)
            if size > limits.RECORD_CHARACTERS:
                raise LineError(start, f"the row is over {limits.RECORD_CHARACTERS:,} characters; is a quote unclosed?")
            yield line

    reader = csv.reader(measured(), delimiter=separator, skipinitialspace=spaced, strict=True)
    try:
        for row in reader:
            yield start, row
            start, size = reader.line_num + 1, 0
    except csv.Error:
        raise LineError(
            start, 'a cell that starts with a quote must end with one, and any quote inside it be doubled ("")'
        ) from None


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def _text(value: str) -> str:
    return _quoted(guard.guarded(value, guard.text_at_risk))


@lru_cache(maxsize=4096)
def _name(value: str | None) -> str:
    return "" if value is None else _quoted(guard.guarded(value, guard.name_at_risk))


def _answer(value: object) -> str:
    if isinstance(value, str):
        return _quoted(guard.guarded(value, guard.answer_at_risk))
    return _BITS[value] if isinstance(value, bool | None) else str(value)
