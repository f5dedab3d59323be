"""Reading and writing data files. A further format is one module, and one line in a table below."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import PurePath
from typing import Any, BinaryIO

from evaluation.formats.faults import in_file
from evaluation.formats.mapping import AS_IT_IS, Mapping
from evaluation.formats.objects import parse_conversation
from evaluation.formats.table.cells import TypedCells
from evaluation.formats.table.columns import Line
from evaluation.formats.table.header import HeaderRules
from evaluation.formats.table.rows import read_table
from evaluation.records import Conversation, InputError

# Modules are named, not imported, so that pyarrow and openpyxl load only when a file needs them.
# Each has `read(stream, needs_bot)`.
READERS = {
    ".jsonl": "jsonl",
    ".json": "jsonl",
    ".txt": "plain",
    ".zip": "dataset",
}
# Each has `table_of(stream, rules)`, which gives a label table's rows and how to read their cells.
TABLES = {
    ".csv": "csv",
    ".tsv": "csv",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
}
# Each is the name of a module with `write(conversations, questions, has_pairs)`.
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}
_CHUNK = 1 << 18


def read_conversations(
    stream: BinaryIO, name: str, needs_bot: bool = True, mapping: Mapping = AS_IT_IS
) -> Iterator[Conversation]:
    """Read a seekable file in the format that its name ends with. After an InputError, discard what was yielded.

    `needs_bot` is whether a table must have that column, unless the mapping names a bot.
    """
    with in_file(name):
        if is_table(name):
            rules = HeaderRules(mapping, needs_bot and mapping.bot is None)
            yield from _at_least_one(read_table(*table_in(stream, name, rules), rules))
        elif module := READERS.get(_ending(name)):
            yield from _at_least_one(import_module(f"{__name__}.{module}").read(stream, needs_bot))
        else:
            raise InputError(f"the file's name must end with one of {', '.join(READERS | TABLES)}")


def is_table(name: str) -> bool:
    return _ending(name) in TABLES


def table_in(stream: BinaryIO, name: str, rules: HeaderRules) -> tuple[Iterator[Line], TypedCells]:
    return import_module(f"{__name__}.{TABLES[_ending(name)]}").table_of(stream, rules)


def parse_conversations(items: Iterable[Any], name: str) -> Iterator[Conversation]:
    """Check JSON that is already parsed, as for a file. A conversation's `line` is its place in the list."""
    with in_file(name):
        if isinstance(items, str | dict) or not isinstance(items, Iterable):
            raise InputError("expected a list of conversations")
        yield from _at_least_one(_parsed(items))


def write_conversations(
    conversations: Iterable[Conversation], format: str, questions: Sequence[str] = (), has_pairs: bool = False
) -> Iterator[bytes]:
    """Yield a file in chunks. A table has columns for `sensible`, `specific` and `questions`, and for no others.

    It has the rows and columns of comparisons only with `has_pairs`.
    """
    if format not in MEDIA_TYPES:
        raise InputError(f"the format must be one of {', '.join(MEDIA_TYPES)}, not {format!r}")
    return _chunks(import_module(f"{__name__}.{format}").write(conversations, questions, has_pairs))


def _ending(name: str) -> str:
    return PurePath(name).suffix.lower()


def _parsed(items: Iterable[Any]) -> Iterator[Conversation]:
    for number, item in enumerate(items, 1):
        try:
            yield parse_conversation(item, number)
        except InputError as error:
            raise InputError(f"conversation {number}: {error}") from None


def _at_least_one(conversations: Iterator[Conversation]) -> Iterator[Conversation]:
    first = next(conversations, None)
    if first is None:
        raise InputError("it is empty: there are no conversations or labels in it")
    yield first
    yield from conversations


def _chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for piece in pieces:
        held += piece
        if len(held) >= _CHUNK:
            yield bytes(held)
            held.clear()
    if held:
        yield bytes(held)
