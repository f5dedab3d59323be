"""A bot whose replies were made elsewhere, and are looked up by their context."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from bots.interface import BotError, Candidate, Reply
from bots.specs import RecordedSpec
from evaluation.records import Chat, InputError, storable

Context = tuple[tuple[str, str], ...]


class RecordedBot:
    def __init__(self, spec: RecordedSpec) -> None:
        if isinstance(spec.replies, str):
            self.replies = _from_file(Path(spec.replies))
        else:
            self.replies = _by_context([dict(message) for message in chat.messages] for chat in spec.replies)

    def reply(self, messages: Chat, seed: int = 0) -> Reply:
        texts = self.replies.get(context_key(messages))
        if not texts:
            raise BotError("No reply was recorded for this context.", retry=False)
        text = texts[seed % len(texts)]
        return Reply(text, [Candidate(text)], seed)


def context_key(messages: Chat) -> Context:
    """System prompts are left out: the one that a reply was made with is seldom in the contexts file."""
    return tuple((message["role"], storable(message["content"])) for message in messages if message["role"] != "system")


def _by_context(chats: Iterable[Chat]) -> dict[Context, list[str]]:
    replies: dict[Context, list[str]] = {}
    for *context, last in chats:
        replies.setdefault(context_key(context), []).append(storable(last["content"]))
    return replies


def _from_file(path: Path) -> dict[Context, list[str]]:
    try:
        status = path.stat()
        return _read(path.resolve(), (status.st_mtime_ns, status.st_size))
    except OSError as error:
        raise InputError(f"replies: cannot read {path}: {error.strerror}") from None


@lru_cache(maxsize=32)
def _read(path: Path, version: tuple[int, int]) -> dict[Context, list[str]]:
    """`version` is only part of the cache's key, so that an edited file is read again."""
    from evaluation.formats import plain, read_conversations

    chats = []
    with path.open("rb") as stream:
        if plain.is_one_a_line(stream, path.name):
            raise InputError(f"{path.name}: one reply a line needs contexts to match, so it works only in a campaign")
        for conversation in read_conversations(stream, path.name):
            if not conversation.messages or conversation.messages[-1].role != "assistant":
                raise InputError(f"{path.name}, line {conversation.line}: should end with the assistant's reply")
            chats.append(conversation.chat())
    return _by_context(chats)
