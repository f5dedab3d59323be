"""Conversations as JSON Lines. The reader also takes one JSON list, and objects that span lines."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import orjson

from evaluation.formats import limits, text
from evaluation.formats.faults import LineError
from evaluation.formats.objects import as_object, name_from, parse_conversation
from evaluation.records import Conversation, InputError

_DECODER = json.JSONDecoder()  # not orjson, which refuses half an emoji and rounds long ids
_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # files joined end to end have byte-order marks in the middle
_PIECE = 1 << 16


def read(stream: BinaryIO, needs_bot: bool) -> Iterator[Conversation]:
    previous = 0
    for place, (line, item) in enumerate(_items(_Scanner(text.lines(stream, _PIECE, newline=None)))):
        try:
            conversation = parse_conversation(item, line)
        except InputError as error:
            raise LineError(line, error) from None
        if conversation.id is None and line == previous:  # callers name it by its line, which here is taken
            conversation.id = name_from([place, conversation.chat()])
        previous = line
        yield conversation


def write(conversations: Iterable[Conversation], questions: Sequence[str], has_pairs: bool) -> Iterator[bytes]:
    for conversation in conversations:
        item = as_object(conversation)
        try:
            yield orjson.dumps(item, option=orjson.OPT_APPEND_NEWLINE)
        except orjson.JSONEncodeError:  # a whole number beyond 64 bits
            yield json.dumps(item).encode() + b"\n"


class _Scanner:
    """Takes JSON values off the front of a text, holding little more than one of them at a time."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self.pieces = pieces
        self.buffer = ""
        self.position = 0
        self.line = 1

    def peek(self) -> str:
        """Skip to the next character that is not a space and return it, or "" at the end."""
        while not (found := _NOT_SPACE.search(self.buffer, self.position)):
            self._advance(len(self.buffer))
            if not self._read_more():
                return ""
        self._advance(found.start())
        return found.group()

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self.position += found
        return found

    def value(self) -> tuple[int, object]:
        self.peek()
        line = self.line
        while True:
            try:
                value, end = _DECODER.raw_decode(self.buffer, self.position)
            except json.JSONDecodeError as error:
                self._read_past(error)
            except RecursionError:
                raise LineError(line, f"values are nested more than {limits.NESTING} deep") from None
            except ValueError:
                raise LineError(line, "a number has too many digits") from None
            else:
                self._advance(end)
                return line, value

    def _read_past(self, error: json.JSONDecodeError) -> None:
        """Read on if the value may only be unfinished. No token spans lines, so a fault on a whole line is real."""
        if self.buffer.find("\n", error.pos) < 0:
            if len(self.buffer) - self.position > limits.RECORD_CHARACTERS:
                raise LineError(self.line, f"a conversation is longer than {limits.RECORD_CHARACTERS:,} characters")
            if self._read_more():
                return
        rest = self.buffer[error.pos : error.pos + 20].strip()
        line = self.line + self.buffer.count("\n", self.position, error.pos)
        place = f"at {rest!r}" if rest else "at the end of the line"
        if line != self.line:
            place = f"on line {line}, {place}"
        raise LineError(self.line, f"this is not valid JSON: {error.msg.removesuffix(' at')} {place}")

    def _advance(self, position: int) -> None:
        self.line += self.buffer.count("\n", self.position, position)
        self.position = position

    def _read_more(self) -> bool:
        """Double what is held, so that parsing it again and again stays linear."""
        parts = [self.buffer[self.position :]]
        wanted = min(len(parts[0]), limits.RECORD_CHARACTERS - len(parts[0]))
        for piece in self.pieces:
            parts.append(piece)
            wanted -= len(piece)
            if wanted < 0:
                break
        if len(parts) > 1:
            self.buffer, self.position = "".join(parts), 0
        return len(parts) > 1


def _items(scanner: _Scanner) -> Iterator[tuple[int, object]]:
    if not scanner.take("["):
        while scanner.peek():
            yield scanner.value()
        return
    while not scanner.take("]"):
        yield scanner.value()
        if not scanner.take(",") and scanner.peek() != "]":
            raise LineError(scanner.line, "this is not valid JSON: the list needs a comma or its closing ] here")
    if scanner.peek():
        raise LineError(scanner.line, "there is more after the end of the list of conversations")
