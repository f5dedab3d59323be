"""Conversations to the rows of a label table."""

from collections.abc import Iterable, Iterator

from evaluation.formats.table import context
from evaluation.records import Conversation, Label

# bot, conversation, turn, context and reply, then the labels that share them. Ratings have no turn and no reply.
Rows = tuple[str | None, str, int | None, str, str | None, list[Label]]


def flatten(conversations: Iterable[Conversation]) -> Iterator[Rows]:
    for number, conversation in enumerate(conversations, 1):
        # Without an id, a chat's turns would be read back as separate conversations.
        name = conversation.id or f"unnamed-{number}"
        messages = conversation.messages
        places = [place for place, message in enumerate(messages) if message.labels]
        if conversation.ratings:
            places.append(len(messages))
        for place, cell in zip(places, context.cells(messages, places), strict=True):
            if place < len(messages):
                yield conversation.bot, name, place + 1, cell, messages[place].content, messages[place].labels
            else:
                yield conversation.bot, name, None, cell, None, conversation.ratings
