"""The public chats that the FlowScore benchmarks read, and how they are handed to a scorer."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from evaluation.formats import read_conversations
from evaluation.metrics.interface import Dialogue, Scored, Scorer
from evaluation.records import Conversation, replies_in

BATCH = 64


def read(path: Path) -> list[Conversation]:
    with path.open("rb") as stream:
        return list(read_conversations(stream, path.name))


def spread(conversations: list[Conversation], most: int | None) -> list[Conversation]:
    """Evenly spaced, since the files are ordered by bot."""
    count = min(most or len(conversations), len(conversations))
    return [conversations[at * len(conversations) // count] for at in range(count)]


def dialogue(conversation: Conversation) -> Dialogue:
    chat = conversation.chat()
    return Dialogue(chat, replies_in(chat), conversation.bot or "")


def for_selection(conversation: Conversation) -> bool:
    """The half of DBDC3 on which a model may be chosen."""
    return hashlib.sha256(str(conversation.id).encode()).digest()[0] % 2 == 0


def scored(scorer: Scorer, dialogues: Sequence[Dialogue]) -> Iterator[Scored]:
    for at in range(0, len(dialogues), BATCH):
        yield from scorer.score(dialogues[at : at + BATCH])
