"""A file of labels, as both an import and its preview read it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO

from evaluation.formats import read_conversations
from evaluation.formats.mapping import Mapping
from evaluation.records import Conversation, InputError, as_number


def read_labelled(stream: BinaryIO, name: str, mapping: Mapping, unnamed_bot: str) -> Iterator[Conversation]:
    kinds: dict[str, set[str]] = defaultdict(set)
    for record in read_conversations(stream, name, mapping=mapping):
        # A slip such as "4x" among a scale's numbers would otherwise turn the whole question into text.
        for question, answer in (pair for rating in record.ratings for pair in rating.answers.items()):
            if not isinstance(answer, str) or as_number(answer) is None:
                kinds[question].add("text" if isinstance(answer, str) else "number")
            if len(kinds[question]) > 1:
                raise InputError(f"{name}, line {record.line}: the rating {question!r} has both numbers and text")
        record.bot = bot_name(record.bot or mapping.bot or unnamed_bot)
        for pair in record.comparisons:
            pair.rival.bot = bot_name(pair.rival.bot or unnamed_bot)
            if pair.rival.bot == record.bot:
                raise InputError(f"{record.bot} is its own rival; a pair needs two different bots")
        yield record


def bot_name(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # look-alikes would split a score
