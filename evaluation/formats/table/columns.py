"""The label table's columns."""

from collections.abc import Sequence

from evaluation.formats.labels import DETAILS, SSA
from evaluation.formats.table import guard
from evaluation.records import PAIR_ANSWERS

Line = tuple[int, Sequence[object]]  # a row's number in its file, and its cells

PLACE = ("bot", "conversation", "turn", "context", "reply")
RIVAL = tuple(f"rival_{name}" for name in PLACE)
FIRST = (*PLACE, "rater", *SSA)
KNOWN = (*FIRST, *DETAILS, *RIVAL)
MEANINGS = (*KNOWN, *PAIR_ANSWERS, "overall")  # what a column can be mapped to
# What R and pandas call their row numbers.
ROW_NAMES = ("", "Unnamed: 0", "Unnamed: 0.1", "...1", "__index_level_0__", "__index_level_1__")
IGNORED = "\0"  # stands for the name of a column that the user left out
UNREAD = (*ROW_NAMES, IGNORED)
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


def titles_in(cells: Sequence[object]) -> list[str]:
    return ["" if cell is None else str(cell).lstrip("\ufeff").strip().replace(IGNORED, "\ufffd") for cell in cells]


def names_in(cells: Sequence[object]) -> list[str]:
    return [title.lower() if title.lower() in KNOWN else title for title in titles_in(cells)]


def _clashes(name: str) -> bool:
    while name.startswith(_PREFIX):
        name = name.removeprefix(_PREFIX)
    taken = name.lower() in (*PLACE, *RIVAL) or (name != "" and name in ROW_NAMES)
    return taken or name.startswith("\ufeff") or guard.text_at_risk(name)
