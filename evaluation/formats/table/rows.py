"""Reading a label table: its rows are checked one by one, then gathered into conversations."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from evaluation.formats import limits, values
from evaluation.formats.faults import LineError, shown
from evaluation.formats.labels import SSA, check_rival, parse_label, parse_preference, parse_rating
from evaluation.formats.objects import name_from
from evaluation.formats.spool import gather
from evaluation.formats.table import columns, context
from evaluation.formats.table.assemble import Entry, Place, assemble
from evaluation.formats.table.cells import TypedCells
from evaluation.formats.table.columns import Line
from evaluation.formats.table.header import Header, HeaderRules
from evaluation.records import Conversation, InputError, Label

_Row = tuple[tuple[Place, Place | None], int, Label | None]  # with its rival's place, if it has one
_NAMES = ("rater", "instructions", "excluded")


def read_table(lines: Iterator[Line], cells: TypedCells, rules: HeaderRules) -> Iterator[Conversation]:
    for (bot, name), entries in gather(_entries(_rows(lines, cells, rules))):
        yield assemble(bot, name, entries)


def _rows(lines: Iterator[Line], cells: TypedCells, rules: HeaderRules) -> Iterator[_Row]:
    shape, characters = _Shape(rules.find(lines), cells, rules.needs_bot), 0
    for count, (line, row) in enumerate(lines, 1):
        try:
            if count > limits.ROWS:
                raise InputError(f"there are more than {limits.ROWS:,} rows; split the file")
            if not shape.is_empty(row) and not shape.is_header(row):
                place, rival, label = shape.parse(row)
                characters += _size(place, rival)
                if characters > limits.TABLE_CHARACTERS:
                    raise InputError(f"the texts add up to more than {limits.TABLE_CHARACTERS:,} characters")
                yield (place, rival), line, label
        except InputError as error:
            raise LineError(line, error) from None


def _entries(rows: Iterator[_Row]) -> Iterator[tuple[tuple[str | None, str], Entry]]:
    """Neighbouring rows are mostly about the same reply, so its context is parsed and stored once for them all."""
    for (place, rival), group in groupby(rows, key=lambda row: row[0]):
        labels = [(line, label) for _, line, label in group]
        name, entry = _entry(place, labels[0][0])
        entry.labels = [(line, label) for line, label in labels if label]
        if rival:
            rival_name, its_entry = _entry(rival, entry.line)
            entry.rival = assemble(rival.bot, rival_name, [its_entry])
        yield (place.bot, name), entry


def _entry(place: Place, line: int) -> tuple[str, Entry]:
    try:
        chat = [(message.role, message.content) for message in context.parse(place.context)]
    except InputError as error:
        raise LineError(line, error) from None
    turn = place.turn if place.conversation else None
    entry = Entry(line, turn, chat, plain=not context.is_list(place.context), reply=place.reply, labels=[])
    return place.conversation or name_from(entry.texts()), entry


def _size(*places: Place | None) -> int:
    return sum(len(place.context) + len(place.reply or "") for place in places if place)


class _Shape:
    """Which cell of a row holds what."""

    def __init__(self, header: Header, cells: TypedCells, needs_bot: bool) -> None:
        self.names = names = header.names
        self.unmapped = columns.names_in(header.titles)
        self.cells = cells
        self.shortest = 1 + max(map(names.index, columns.required(needs_bot, names)))
        self.rival_columns = [name for name in columns.RIVAL if name in names]
        self.nameless = [place for place, name in enumerate(names) if place and not name]
        self.unread = {place for place, name in enumerate(names) if name in columns.UNREAD}.difference(self.nameless)
        self.questions = {
            name: columns.question_in(name)
            for name in names
            if name not in (*columns.PLACE, *columns.RIVAL, *columns.UNREAD, *_NAMES)
        }

    def is_empty(self, row: Sequence[object]) -> bool:
        """R and pandas write an empty row back with its number, and R with NA in its cells."""
        return all(
            values.missing(cell) or cell == "NA" or (place in self.unread and str(cell).isdigit())
            for place, cell in enumerate(row)
        )

    def is_header(self, row: Sequence[object]) -> bool:
        """Files joined end to end repeat their header."""
        place = self.names.index("context")
        return (
            columns.names_in(row[place : place + 1]) == [self.unmapped[place]]
            and columns.names_in(row) == self.unmapped
        )

    def parse(self, row: Sequence[object]) -> tuple[Place, Place | None, Label | None]:
        self._check_width(row)
        cells = self.cells
        given = dict(zip(self.names, row, strict=False))
        item = {question: cells.answer(given.get(name), name) for name, question in self.questions.items()}
        answered = {question for question, value in item.items() if not values.missing(value)}
        item |= {name: cells.name(given.get(name), name) for name in _NAMES}

        place, rival = self._place(given, "", may_be_whole=answered.isdisjoint(SSA)), None
        if self.rival_columns and self._is_pair(given, item):
            place, rival = self._pair(given, place)
        if _size(place, rival) > limits.RECORD_CHARACTERS:
            raise InputError(f"the row is longer than {limits.RECORD_CHARACTERS:,} characters")
        if place.reply is None and not rival:
            try:
                return place, None, parse_rating(item)
            except InputError as error:
                raise InputError(f"with no turn, reply or 'sensible', this rates a whole chat, but {error}") from None
        if not answered and values.missing(item["rater"]):
            return place, rival, None  # nobody has labelled it
        return place, rival, parse_preference(item) if rival else parse_label(item)

    def _place(self, given: dict[str, object], prefix: str, may_be_whole: bool = True) -> Place:
        cells = self.cells
        bot, name, turn, before, reply = (prefix + column for column in columns.PLACE)
        number, text = self._turn(given.get(turn), turn), cells.text(given[reply], reply)
        is_whole = may_be_whole and number is None and values.missing(cells.name(given[reply], reply))
        return Place(
            bot=values.name(cells.name(given.get(bot), bot), bot, limits.BOT_CHARACTERS),
            conversation=values.name(cells.name(given.get(name), name), name),
            turn=number,
            context=cells.text(given.get(before), before),
            reply=None if is_whole else text,
        )

    def _is_pair(self, given: dict[str, object], item: dict[str, object]) -> bool:
        has_rival = any(not values.missing(self.cells.name(given.get(name), name)) for name in self.rival_columns)
        return has_rival or "sensible" not in item

    def _pair(self, given: dict[str, object], own: Place) -> tuple[Place, Place]:
        """With no reply, a side is a whole chat only if it has a list of messages. Otherwise its reply was empty."""
        rival = self._place(given, "rival_")
        check_rival(own.bot, rival.bot)
        if own.reply is None and not context.is_list(own.context):
            own = own._replace(reply=self.cells.text(given["reply"], "reply"))
        if rival.reply is None and not context.is_list(rival.context):
            rival = rival._replace(reply=self.cells.text(given["rival_reply"], "rival_reply"))
        # R writes an empty column back as NA.
        if values.missing(self.cells.name(given.get("rival_context"), "rival_context")):
            rival = rival._replace(context=own.context)
        return own, rival

    def _check_width(self, row: Sequence[object]) -> None:
        if len(row) < self.shortest:
            raise InputError(f"the row has {len(row)} of the header's {len(self.names)} cells")
        for place in (*self.nameless, *range(len(self.names), len(row))):
            if place < len(row) and not values.missing(row[place]):
                raise InputError(
                    f"cell {place + 1}, {shown(row[place])}, has no column in the header; "
                    "name its column, or put quotes around text that holds the separator"
                )

    def _turn(self, cell: object, column: str) -> int | None:
        value = self.cells.answer(cell, column)
        if values.missing(value):
            return None
        turn = values.number(value, column)
        if turn != int(turn):
            raise InputError(f"'{column}' must be a whole number, not {shown(value)}")
        return int(turn)
