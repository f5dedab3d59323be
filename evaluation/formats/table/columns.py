"""The label table's columns, and finding them in a file's first rows."""

from collections.abc import Iterator, Sequence
from itertools import islice

from evaluation.formats import limits
from evaluation.formats.faults import LineError, shown
from evaluation.formats.labels import DETAILS, SSA
from evaluation.formats.table import guard
from evaluation.formats.values import missing
from evaluation.records import PAIR_ANSWERS, InputError

Line = tuple[int, Sequence[object]]  # a row's number in its file, and its cells

PLACE = ("bot", "conversation", "turn", "context", "reply")
RIVAL = tuple(f"rival_{name}" for name in PLACE)
FIRST = (*PLACE, "rater", *SSA)
KNOWN = (*FIRST, *DETAILS, *RIVAL)
ROW_NAMES = ("", "Unnamed: 0", "...1", "__index_level_0__")  # what R and pandas call their row numbers
_PREFIX = "answer:"  # marks a question whose name would be taken for another column's, or for a formula


def required(needs_bot: bool, names: Sequence[str]) -> tuple[str, ...]:
    """Of a header with these names. A table of pairs need not have SSA's columns."""
    is_of_pairs = not set(RIVAL).isdisjoint(names) or ("outcome" in map(str.lower, names) and "sensible" not in names)
    answers = ("rival_bot", "rival_reply") if is_of_pairs else ("sensible",)
    return ("bot",) * needs_bot + ("context", "reply", *answers)


def further(questions: Sequence[str], has_pairs: bool) -> list[str]:
    return [name for name in dict.fromkeys([*(PAIR_ANSWERS if has_pairs else ()), *questions]) if name not in SSA]


def header(questions: Sequence[str], has_pairs: bool = False) -> list[str]:
    answers = [_PREFIX + name if _clashes(name) else name for name in questions]
    return [*FIRST, *answers, *DETAILS, *(RIVAL if has_pairs else ())]


def question_in(column: str) -> str:
    return column.removeprefix(_PREFIX) if _clashes(column) else column


def likeness(cells: Sequence[object]) -> int:
    """How many of the table's own columns a row names."""
    return len(set(names_in(cells[: limits.COLUMNS])).intersection(KNOWN))


def names_in(cells: Sequence[object]) -> list[str]:
    return [_column(cell) for cell in cells]


def is_header(cells: Sequence[object], needs_bot: bool) -> bool:
    names = names_in(cells)
    return set(required(needs_bot, names)).issubset(names)


def find_header(lines: Iterator[Line], needs_bot: bool) -> list[str]:
    """Take lines up to the header, and return its columns' names."""
    above: list[Line] = []
    for line, cells in islice(lines, limits.HEADER_LINES):
        if is_header(cells, needs_bot):
            _check(line, names_in(cells), above, required(needs_bot, names_in(cells)))
            return names_in(cells)
        if not all(map(missing, cells)):
            above.append((line, cells))
    if not above:
        raise InputError("it is empty: there is no header in it")
    line, cells = max(above, key=lambda row: likeness(row[1]))
    names = names_in(cells)
    absent = ", ".join(name for name in required(needs_bot, names) if name not in names)
    found = ", ".join(shown(name) for name in names[:12])
    raise LineError(line, f"a label table's header needs these columns too: {absent}. This line has {found}")


def _column(cell: object) -> str:
    name = "" if cell is None else str(cell).lstrip("\ufeff").strip()
    return name.lower() if name.lower() in KNOWN else name


def _clashes(name: str) -> bool:
    while name.startswith(_PREFIX):
        name = name.removeprefix(_PREFIX)
    taken = name.lower() in (*PLACE, *RIVAL) or (name != "" and name in ROW_NAMES)
    return taken or name.startswith("\ufeff") or guard.text_at_risk(name)


def _check(line: int, names: list[str], above: list[Line], needed: tuple[str, ...]) -> None:
    if len(names) > limits.COLUMNS:
        raise LineError(line, f"there are more than {limits.COLUMNS:,} columns")
    for name in names:
        if name and names.count(name) > 1:
            raise LineError(line, f"two columns are named {shown(name)}")
    last = max(map(names.index, needed))
    for number, cells in above:
        filled = sum(not missing(cell) for cell in cells)
        if len(cells) > last and filled >= len(needed):
            raise LineError(number, f"this looks like data, but the header is below it, on line {line}; move it down")
