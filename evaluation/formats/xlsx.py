"""The label table as an Excel workbook."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import IO, Any, BinaryIO

import openpyxl
from openpyxl.utils import column_index_from_string

from evaluation.formats import limits
from evaluation.formats.faults import LineError, shown, unpacking
from evaluation.formats.table import columns
from evaluation.formats.table.cells import SheetCells
from evaluation.formats.table.header import HeaderRules
from evaluation.records import InputError

_LAST_ROW = 1_048_576  # Excel's own limit
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")


def table_of(stream: BinaryIO, rules: HeaderRules) -> tuple[Iterator[columns.Line], SheetCells]:
    return _lines(stream, rules), SheetCells()


def _lines(stream: BinaryIO, rules: HeaderRules) -> Iterator[columns.Line]:
    with unpacking("an Excel workbook"):
        with zipfile.ZipFile(stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
                raise InputError(f"it unpacks to more than {limits.UNPACKED_BYTES:,} bytes; save it as CSV")
            for member in archive.infolist():
                with archive.open(member) as part:
                    _check_tags(part)
        with closing(openpyxl.load_workbook(stream, read_only=True, keep_links=False)) as book:
            sheet = _label_sheet(book.worksheets, rules)
            results = _results(stream, sheet.title)
            merges, width = _Merges(stream, sheet), 0
            for line, row in _rows(sheet):
                if any(cell.data_type == "f" for cell in row):
                    saved = next(cells for number, cells in results if number == line)
                    row = tuple(map(_result, row, saved))
                values = [_value(cell, line) for cell in row]
                width = max(width, len(values))  # a workbook leaves out a row's last empty cells
                values += [None] * (width - len(values)) if values else []
                merges.fill(line, values)
                yield line, values


def _check_tags(part: IO[bytes]) -> None:
    """openpyxl lets go of each row and shared text as it ends, and holds every other tag in memory."""
    held = texts = 0
    while chunk := part.read(2**20):
        held = 0 if b"row>" in chunk or b"si>" in chunk else held + chunk.count(b"<")
        texts += chunk.count(b"si>") // 2
        if max(held, texts) > limits.WORKBOOK_ELEMENTS:
            raise InputError(
                f"it has more than {limits.WORKBOOK_ELEMENTS:,} texts, or tags in one place; save it as CSV"
            )


def _rows(sheet: Any) -> Iterator[tuple[int, tuple[Any, ...]]]:
    sheet.reset_dimensions()  # some programs state them wrongly, and rows beyond them would be dropped
    for line, row in enumerate(sheet.iter_rows(), 1):
        if line > _LAST_ROW:
            raise LineError(line, f"a sheet has at most {_LAST_ROW:,} rows")
        yield line, row


def _label_sheet(sheets: list[Any], rules: HeaderRules) -> Any:
    def top(sheet: Any) -> Iterator[list[object]]:
        return ([cell.value for cell in row] for _, row in islice(_rows(sheet), limits.HEADER_LINES))

    tables = [sheet for sheet in sheets if any(not rules.absent(rules.names_in(row)) for row in top(sheet))]
    if len(tables) > 1:
        names = " and ".join(shown(sheet.title) for sheet in tables[:2])
        raise InputError(f"sheets {names} both hold labels; put them on one sheet, or each in a file of its own")
    return max(tables or sheets, key=lambda sheet: max(map(rules.likeness, top(sheet)), default=(-1, 0)))


class _Merges:
    """A cell merged down over several rows holds its value only in the first. pandas writes an index so."""

    def __init__(self, stream: BinaryIO, sheet: Any) -> None:
        self.starting: dict[int, dict[int, int]] = {}  # by first line and place, the last line
        self.open: dict[int, tuple[int, object]] = {}  # by place, the last line and the value
        # Read-only openpyxl passes over merges, which come after the last row.
        with zipfile.ZipFile(stream) as archive, archive.open(sheet._worksheet_path) as part:
            text = b""
            while chunk := part.read(2**20):
                text = text[-100:] + chunk
                for column, first, last in _MERGE.findall(text) if b"mergeCell" in text else ():
                    place = column_index_from_string(column.decode()) - 1
                    self.starting.setdefault(int(first), {})[place] = int(last)

    def fill(self, line: int, values: list[object]) -> None:
        if self.open and any(value is not None for value in values):
            self.open = {place: merge for place, merge in self.open.items() if line <= merge[0]}
            for place, (_, value) in self.open.items():
                if values[place] is None:
                    values[place] = value
        for place, last in self.starting.pop(line, {}).items():
            if place < len(values):
                self.open[place] = last, values[place]


def _results(stream: BinaryIO, title: str) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """The same rows, with formulas' saved results. The workbook is opened again only if it has a formula."""
    with closing(openpyxl.load_workbook(stream, read_only=True, keep_links=False, data_only=True)) as book:
        yield from _rows(book[title])


def _result(cell: Any, saved: Any) -> Any:
    # A script that writes the reply "=)" makes a formula of it, with no result: the text is all there is.
    return cell if saved.value is None and saved.data_type == "n" else saved


def _value(cell: Any, line: int) -> object:
    if cell.data_type == "e" and cell.value != "#N/A":
        raise LineError(line, f"cell {cell.coordinate} holds the error {cell.value}; type its value again as text")
    # Excel writes a carriage return as _x000D_, which openpyxl leaves as it is.
    return cell.value.replace("_x000D_", "\r") if isinstance(cell.value, str) else cell.value
