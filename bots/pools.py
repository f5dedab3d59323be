"""The texts that a bot chooses among: SKT's knowledge, or BERT-SL's replies."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from bots.specs import ModelSpec
from evaluation.records import Conversation, InputError, Message, storable

MOST_TEXTS = {"knowledge": 50_000, "replies": 1_000_000}
LONGEST_TEXT = 2000
SAVED = "pool.json"  # in a trained model's folder


@dataclass(frozen=True, eq=False)
class Pool:
    """Hashed by identity, so that a model can keep what it has worked out from one, in a WeakKeyDictionary."""

    texts: tuple[str, ...]

    def save(self, folder: Path) -> None:
        (folder / SAVED).write_text(json.dumps(self.texts, ensure_ascii=False, indent=0), encoding="utf-8")


def saved_pool(path: Path) -> Pool:
    return Pool(tuple(json.loads(path.read_bytes())))


def pool_from(texts: Iterable[str], field: str, place: str) -> Pool:
    """Each text once, in order, without the blank ones."""
    found: dict[str, None] = {}
    for text in texts:
        if len(text := storable(text).strip()) > LONGEST_TEXT:
            raise InputError(f"{place}: a text may have {LONGEST_TEXT:,} characters, and {text[:30]!r}... has more")
        if text:
            found[text] = None
        if len(found) > MOST_TEXTS[field]:
            raise InputError(f"{place}: a bot's {field} may have {MOST_TEXTS[field]:,} texts at most")
    if not found:
        raise InputError(f"{place}: there is no text in it for a bot's {field}")
    return Pool(tuple(found))


def texts_in(conversations: Iterable[Conversation], field: str) -> Iterator[str]:
    """Their knowledge candidates; or their assistant's messages, as replies."""
    for conversation in conversations:
        for message in conversation.messages:
            if field == "replies" and message.role == "assistant":
                yield message.content
            elif field == "knowledge":
                yield from candidates_of(message, f"line {conversation.line}")


def candidates_of(message: Message, place: str) -> list[str]:
    if (knowledge := message.extra.get("knowledge")) is None:
        return []
    candidates = knowledge.get("candidates") if isinstance(knowledge, dict) else None
    if not isinstance(candidates, list) or not all(isinstance(each, str) for each in candidates):
        raise InputError(f"{place}: knowledge should have candidates, a list of texts")
    return candidates


def read_pool(stream: BinaryIO, name: str, field: str) -> Pool:
    """A .txt file has a text on each line, unless it is plainly a transcript. Any other is a conversations file."""
    from evaluation.formats import plain, read_conversations, text, transcript
    from evaluation.formats.faults import in_file

    lines = None
    with in_file(name):
        # Not any "Name: text", which is also how facts are listed.
        if plain.is_named(name) and not (field == "replies" and transcript.opens_with_a_person(plain.top_of(stream))):
            lines = list(text.whole_lines(stream))
    return pool_from(texts_in(read_conversations(stream, name), field) if lines is None else lines, field, name)


def pool_of(spec: ModelSpec) -> Pool | None:
    """None where the bot has no pool, or uses its model's own."""
    field = spec.pool_field
    if field is None or (given := getattr(spec, field)) is None:
        return None
    if not isinstance(given, str):
        return pool_from(given, field, field)
    try:
        status = (path := Path(given).expanduser().resolve()).stat()
        return _in_file(path, field, (status.st_mtime_ns, status.st_size))
    except OSError as error:
        raise InputError(f"{field}: cannot read {given}: {error.strerror}") from None


@lru_cache(maxsize=8)
def _in_file(path: Path, field: str, version: tuple[int, int]) -> Pool:
    """`version` is only part of the cache's key, so that an edited file is read again."""
    with path.open("rb") as stream:
        return read_pool(stream, path.name, field)
