"""Finding a table's header among its first rows, and what each of its columns means."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from evaluation.formats import limits
from evaluation.formats.faults import LineError, shown
from evaluation.formats.mapping import Mapping
from evaluation.formats.table import columns, suggestions
from evaluation.formats.table.columns import Line
from evaluation.formats.values import missing
from evaluation.records import InputError

_NAMES_SHOWN = 40


class Header(NamedTuple):
    line: int
    titles: list[str]  # as the file has them
    names: list[str]  # as they are read


class HeaderRules(NamedTuple):
    mapping: Mapping
    needs_bot: bool

    def names_in(self, cells: Sequence[object]) -> list[str]:
        if not self.mapping.meanings:
            return columns.names_in(cells)
        titles, exact = columns.titles_in(cells), dict(self.mapping.meanings)
        # Letter case matters only where it tells two columns apart.
        loose = {title.casefold(): exact[title] for title in sorted(exact.keys() - titles)}
        pairs = zip(titles, columns.names_in(cells), strict=True)
        return [exact.get(title) or loose.get(title.casefold(), name) for title, name in pairs]

    def absent(self, names: Sequence[str]) -> list[str]:
        return [name for name in columns.required(self.needs_bot, names) if name not in names]

    def likeness(self, cells: Sequence[object]) -> tuple[int, int]:
        """How many of our columns a row names, and how many by other tools' names."""
        names = set(self.names_in(cells[: limits.COLUMNS]))
        return len(names.intersection(columns.KNOWN)), sum(map(suggestions.is_usual, names))

    def likeliest(self, rows: Iterable[Line]) -> Header:
        """The first row with all the required columns, or else the one that comes nearest."""
        seen = []
        for line, cells in rows:
            if not self.absent(names := self.names_in(cells)):
                return Header(line, columns.titles_in(cells), names)
            if filled := sum(not missing(cell) for cell in cells):
                # A title has one cell, whatever its words.
                seen.append(((filled > 1, self.likeness(cells), filled), line, cells))
        if not seen:
            raise InputError("it is empty: there is no header in it")
        _, line, cells = max(seen, key=lambda row: row[0])
        return Header(line, columns.titles_in(cells), self.names_in(cells))

    def find(self, lines: Iterator[Line]) -> Header:
        """Take lines up to the header."""
        taken: list[Line] = []

        def top() -> Iterator[Line]:
            for row in islice(lines, limits.HEADER_LINES):
                taken.append(row)
                yield row

        header = self.likeliest(top())
        try:
            self._check(header)
        except InputError as error:
            raise LineError(header.line, error) from None
        needed = columns.required(self.needs_bot, header.names)
        last = max(map(header.names.index, needed))
        for number, cells in taken[:-1]:
            if len(cells) > last and sum(not missing(cell) for cell in cells) >= len(needed):
                cause = f"this looks like data, but the header is below it, on line {header.line}; move it down"
                raise LineError(number, cause)
        return header

    def _check(self, header: Header) -> None:
        _, titles, names = header
        if len(names) > limits.COLUMNS:
            raise InputError(f"there are more than {limits.COLUMNS:,} columns")
        more = f" and {len(titles) - _NAMES_SHOWN} more" if len(titles) > _NAMES_SHOWN else ""
        has = f"This line has {', '.join(map(shown, titles[:_NAMES_SHOWN]))}{more}"
        for title, _ in self.mapping.meanings:
            if title.casefold() not in map(str.casefold, titles):
                raise InputError(f"there is no column {shown(title)} to map or ignore. {has}")
        if absent := self.absent(names):
            cause = f"a label table's header needs these columns too: {', '.join(absent)}"
            raise InputError(f"{cause}. {has}.\n{_advice(header, absent)}")
        for name in names:
            if name not in ("", columns.IGNORED) and names.count(name) > 1:
                is_mapped = any(name == meaning for _, meaning in self.mapping.meanings)
                raise InputError(f"two columns are named {shown(name)}" + "; ignore the other one" * is_mapped)


def _advice(header: Header, absent: list[str]) -> str:
    guesses = {meaning: header.titles[place] for place, meaning in suggestions.suggested(header.names).items()}
    flags = [
        "--bot NAME"
        if name == "bot" and name not in guesses
        else f"--column {shlex.quote(name + '=' + guesses.get(name, 'COLUMN'))}"
        for name in columns.MEANINGS
        if name in absent or name in guesses
    ]
    return f"Say which is which on the import page, or give import_ratings flags such as {' '.join(flags)}"
