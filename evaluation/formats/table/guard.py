"""A leading apostrophe that stops a cell from being taken for anything but its text.

Spreadsheets run a cell that starts like a formula. Reading a table also trims names, takes NA for no value, and takes
some answers for numbers. Text that would meet one of those fates is guarded, and so is such text behind apostrophes
of its own. Removing one apostrophe is then exact, and a reply like "'Tis true" is left alone in both directions.
"""

import re
from collections.abc import Callable

from evaluation.formats.values import NUMBER

AtRisk = Callable[[str], bool]
NO_VALUE = frozenset(("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan"))  # from R, people, Excel and pandas
TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def text_at_risk(text: str) -> bool:
    return _FORMULA.match(text) is not None


def name_at_risk(text: str) -> bool:
    return text in NO_VALUE or text != text.strip() or text_at_risk(text)


def answer_at_risk(text: str) -> bool:
    return name_at_risk(text) or text.lower() in TRUTH or NUMBER.fullmatch(text) is not None


def guarded(text: str, at_risk: AtRisk) -> str:
    return "'" + text if at_risk(text.lstrip("'")) else text


def is_guarded(cell: str, at_risk: AtRisk) -> bool:
    return cell.startswith("'") and at_risk(cell.lstrip("'"))
