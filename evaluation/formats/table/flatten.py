"""Conversations to the rows of a label table."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evaluation.formats.table import context
from evaluation.records import Conversation, Label

# bot, conversation, turn, context and reply. Ratings have no turn and no reply.
Place = tuple[str | None, str | None, int | None, str | None, str | None]


class Rows(NamedTuple):
    place: Place
    labels: list[Label]
    rival: Place | None = None  # with no context where that is the same


def flatten(conversations: Iterable[Conversation], has_pairs: bool = False) -> Iterator[Rows]:
    for number, conversation in enumerate(conversations, 1):
        # Without an id, a chat's turns would be read back as separate conversations.
        name = conversation.id or f"unnamed-{number}"
        messages = conversation.messages
        places = [place for place, message in enumerate(messages) if message.labels]
        if conversation.ratings:
            places.append(len(messages))
        for place, cell in zip(places, context.cells(messages, places), strict=True):
            if place < len(messages):
                yield Rows((conversation.bot, name, place + 1, cell, messages[place].content), messages[place].labels)
            else:
                yield Rows((conversation.bot, name, None, cell, None), conversation.ratings)
        if has_pairs and conversation.comparisons:
            own = _end_of(conversation)
            for pair in conversation.comparisons:
                turn, cell, reply = _end_of(pair.rival)
                # Always a list, so that no text can pass for an empty cell.
                before = context.as_list(pair.rival.messages[: None if reply is None else -1])
                rival = pair.rival.bot, pair.rival.id, turn, None if turn and cell == own[1] else before, reply
                yield Rows((conversation.bot, name, *own), pair.labels, rival)


def _end_of(conversation: Conversation) -> tuple[int | None, str, str | None]:
    """The turn, context and reply that hold all of it."""
    messages = conversation.messages
    if messages[-1].role != "assistant":
        return None, context.as_list(messages), None
    return len(messages), next(context.cells(messages, [len(messages) - 1])), messages[-1].content
