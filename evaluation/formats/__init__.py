"""Reading and writing data files. A further format is one module, and one line in a table below."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import PurePath
from typing import Any, BinaryIO

from evaluation.formats.faults import in_file
from evaluation.formats.objects import parse_conversation
from evaluation.records import Conversation, InputError

# Modules are named, not imported, so that pyarrow and openpyxl load only when a file needs them.
# Each has `read(stream, needs_bot)`.
READERS = {
    ".jsonl": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    ".zip": "dataset",
}
# Each is the name of a module with `write(conversations, questions, has_pairs)`.
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}
_CHUNK = 1 << 18


def read_conversations(stream: BinaryIO, name: str, needs_bot: bool = True) -> Iterator[Conversation]:
    """Read a seekable file in the format that its name ends with. After an InputError, discard what was yielded.

    `needs_bot` is whether a table must have that column.
    """
    with in_file(name):
        module = READERS.get(PurePath(name).suffix.lower())
        if module is None:
            raise InputError(f"the file's name must end with one of {', '.join(READERS)}")
        yield from _at_least_one(import_module(f"{__name__}.{module}").read(stream, needs_bot))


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
