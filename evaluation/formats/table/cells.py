"""What a cell means, which depends on its column and on whether its file has types."""

import datetime
import re
from decimal import Decimal

from evaluation.formats import values
from evaluation.formats.faults import shown
from evaluation.formats.table import guard
from evaluation.records import InputError, storable

_CODE = re.compile(r"0[0-9]")  # 007 is an id, not an amount
_TIMES = (datetime.date, datetime.time, datetime.timedelta)


class TypedCells:
    """Cells of a file with real types and nulls: text is exactly itself."""

    def text(self, cell: object, column: str) -> str:
        if isinstance(cell, str):
            return storable(cell)
        if values.missing(cell):
            return ""
        if isinstance(cell, bool):
            return str(cell).upper()
        if isinstance(cell, int | float):
            return str(cell)
        kind = "a date or a time" if isinstance(cell, _TIMES) else shown(cell)
        raise InputError(f"'{column}' holds {kind}; format the column as text, and check what it says")

    def name(self, cell: object, column: str) -> object:
        return cell if isinstance(cell, str | int | float | None) else self.text(cell, column)

    def answer(self, cell: object, column: str) -> object:
        if isinstance(cell, _TIMES):
            return str(cell)
        return float(cell) if isinstance(cell, Decimal) else cell


class FrameCells(TypedCells):
    """Typed cells from R or pandas, which keep the stray spaces of the spreadsheet that they were read from."""

    def name(self, cell: object, column: str) -> object:
        return cell.strip() if isinstance(cell, str) else super().name(cell, column)


class SheetCells(TypedCells):
    """Cells as people and spreadsheets write them, with guards, stray spaces, NA, and numbers as text."""

    def __init__(self, decimal_comma: bool = False) -> None:
        self.decimal_comma = decimal_comma  # whether 1,234 is known not to be over a thousand

    def text(self, cell: object, column: str) -> str:
        text = super().text(cell, column)
        return text[1:] if guard.is_guarded(text, guard.text_at_risk) else text

    def name(self, cell: object, column: str) -> object:
        if not isinstance(cell, str):
            return super().name(cell, column)
        if guard.is_guarded(cell, guard.name_at_risk):
            return cell[1:]
        text = cell.strip()
        return None if text in guard.NO_VALUE else text

    def answer(self, cell: object, column: str) -> object:
        if not isinstance(cell, str):
            return super().answer(cell, column)
        if guard.is_guarded(cell, guard.answer_at_risk):
            return cell[1:]
        text = cell.strip()
        if not text or text in guard.NO_VALUE:
            return None
        if values.NUMBER.fullmatch(text) and not _CODE.match(text.lstrip("+-")):
            try:
                return values.number(text, column, self.decimal_comma)
            except InputError:  # too many digits for a number is an id too
                if "," in text:
                    raise
        return guard.TRUTH.get(text.lower(), text)
