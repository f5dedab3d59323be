"""What an import would understand of some files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import BinaryIO

from evaluation.formats import is_table, limits, table_in
from evaluation.formats.faults import in_file
from evaluation.formats.labelled import read_labelled
from evaluation.formats.mapping import Mapping
from evaluation.formats.table import columns, suggestions
from evaluation.formats.table.header import HeaderRules
from evaluation.formats.values import missing
from evaluation.records import Answers, Conversation, InputError, Message, storable

ROWS, EXAMPLES, BOT_NAMES, CHARACTERS = 5, 3, 20, 120
ANSWER, IGNORE = "answer", "ignore"  # the meanings of a further question's column, and of one that is not read


@dataclass
class Column:
    name: str
    meaning: str
    unmapped: str  # its meaning if nothing is said
    suggestion: str | None
    examples: list[str]


@dataclass
class Table:
    file: str
    header_line: int
    columns: list[Column]


@dataclass
class Row:
    bot: str | None
    conversation: str | None
    context: str  # only its last message
    reply: str | None  # None for a rating of the whole chat
    rival: str | None
    rater: str | None
    answers: Answers


@dataclass
class Counts:
    bots: int
    conversations: int
    labels: int
    raters: int


@dataclass
class Preview:
    table: Table | None = None  # the first
    rows: list[Row] = field(default_factory=list)
    bots: list[str] = field(default_factory=list)  # the first few
    counts: Counts | None = None
    error: str | None = None
    meanings: Sequence[str] = columns.MEANINGS


def preview_of(files: Sequence[tuple[BinaryIO, str]], mapping: Mapping, unnamed_bot: str) -> Preview:
    preview, labels = Preview(), 0
    bots: set[str] = set()
    raters: set[str | None] = set()
    conversations: set[int] = set()
    for number, (stream, name) in enumerate(files):
        table = None
        try:
            table = _table(stream, name, mapping) if is_table(name) else None
            stream.seek(0)
            for record in read_labelled(stream, name, mapping, unnamed_bot):
                for side in (record, *(pair.rival for pair in record.comparisons)):
                    bots.add(str(side.bot))
                    conversations.add(hash((side.bot, side.id or (number, record.line))))
                given = record.all_labels()
                labels += len(given)
                raters.update(label.rater for label in given)
                preview.rows += islice(_rows(record), ROWS - len(preview.rows))
        except InputError as error:
            return Preview(preview.table or table, error=str(error))
        preview.table = preview.table or table
    preview.bots = sorted(bots)[:BOT_NAMES]
    preview.counts = Counts(len(bots), len(conversations), labels, len(raters - {None}))
    return preview


def _table(stream: BinaryIO, name: str, mapping: Mapping) -> Table | None:
    """Its columns are shown even if some are missing, since that is when they need mapping."""
    rules = HeaderRules(mapping, needs_bot=mapping.bot is None)
    with in_file(name):
        lines, _ = table_in(stream, name, rules)
        top = list(islice(lines, limits.HEADER_LINES + EXAMPLES))
        line, titles, names = rules.likeliest(top[: limits.HEADER_LINES])
    if len(titles) > limits.COLUMNS:
        return None
    below, guesses = [cells for number, cells in top if number > line], suggestions.suggested(names)
    found = []
    for place, (title, own) in enumerate(zip(titles, columns.names_in(titles), strict=True)):
        cells = dict.fromkeys(_short(row[place]) for row in below if place < len(row) and not missing(row[place]))
        guess = _meaning(guesses[place]) if place in guesses else None
        if title or cells:
            found.append(Column(storable(title), _meaning(names[place]), _meaning(own), guess, list(cells)[:EXAMPLES]))
    return Table(name, line, found)


def _meaning(name: str) -> str:
    return IGNORE if name in columns.UNREAD else name if name in columns.MEANINGS else ANSWER


def _rows(record: Conversation) -> Iterator[Row]:
    messages = record.messages
    places = [(place, None, message.labels) for place, message in enumerate(messages)]
    places.append((len(messages), None, record.ratings))
    pairs = [(len(messages) - 1, pair.rival.bot, pair.labels) for pair in record.comparisons]
    for place, rival, labels in (*places, *pairs):
        for label in labels:
            answers = {name: _short(each) if isinstance(each, str) else each for name, each in label.answers.items()}
            before, reply = _said(messages, place - 1) or "", _said(messages, place)
            yield Row(record.bot, record.id, before, reply, rival, label.rater, answers)


def _said(messages: list[Message], place: int) -> str | None:
    return _short(messages[place].content) if 0 <= place < len(messages) else None


def _short(cell: object) -> str:
    text = storable(str(cell)[: CHARACTERS + 1])
    return text if len(text) <= CHARACTERS else text[: CHARACTERS - 1] + "…"
