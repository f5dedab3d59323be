"""The `context` cell: plain text for one user message, and otherwise a JSON list of messages."""

import json
import re
from collections.abc import Iterator, Sequence

import orjson

from evaluation.formats.objects import parse_message
from evaluation.records import InputError, Message

_LIST = re.compile(r"""\s*\[\s*(\]\s*$|\{.*["']\s*role\s*["'])""", re.DOTALL | re.IGNORECASE)


def is_list(cell: str) -> bool:
    return _LIST.match(cell) is not None


def parse(cell: str) -> list[Message]:
    if not is_list(cell):
        return [Message("user", cell)] if cell else []
    try:
        items = json.loads(cell.strip(), strict=False)
    except (ValueError, RecursionError) as error:
        cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else "it is too large"
        raise InputError(f"'context' starts like a list of messages, but is not valid JSON: {cause}") from None
    try:
        return [parse_message(item) for item in items]
    except InputError as error:
        raise InputError(f"in 'context': {error}") from None


def cells(messages: Sequence[Message], lengths: Sequence[int]) -> Iterator[str]:
    """The cell for the first so many messages, for each of the rising `lengths`. A message is encoded only once."""
    encoded: list[str] = []
    for length in lengths:
        if length == 0:
            yield ""
        elif length == 1 and _is_plain(messages[0]):
            yield messages[0].content
        else:
            encoded += map(_encoded, messages[len(encoded) : length])
            yield f"[{','.join(encoded)}]"


def as_list(messages: Sequence[Message]) -> str:
    return f"[{','.join(map(_encoded, messages))}]"


def _encoded(message: Message) -> str:
    return orjson.dumps({"role": message.role, "content": message.content}).decode()


def _is_plain(message: Message) -> bool:
    return message.role == "user" and bool(message.content.strip()) and not is_list(message.content)
