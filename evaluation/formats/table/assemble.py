"""Putting a conversation together from its rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from evaluation.formats.faults import LineError
from evaluation.formats.labels import one_per_rater
from evaluation.records import Comparison, Conversation, Label, Message, Role


class Place(NamedTuple):
    """What a row is about, as its cells give it."""

    bot: str | None
    conversation: str | None
    turn: int | None
    context: str
    reply: str | None  # None in a rating


@dataclass(slots=True)
class Entry:
    """Rows about one reply or, with no reply, about the whole chat."""

    line: int
    turn: int | None
    context: list[tuple[Role, str]]
    plain: bool  # the context was not a list, so it may be just the last user message
    reply: str | None
    labels: list[tuple[int, Label]]  # each with its line
    rival: Conversation | None = None  # the labels are then on the pair

    def texts(self) -> tuple[tuple[tuple[str, str], ...], str | None]:
        """What tells replies apart. A stray space must not split one reply's votes in two."""
        return tuple((role, text.strip()) for role, text in self.context), self.reply and self.reply.strip()


def assemble(bot: str | None, name: str, entries: list[Entry]) -> Conversation:
    pairs = [entry for entry in entries if entry.rival]
    entries = [replace(entry, labels=[]) if entry.rival else entry for entry in entries]
    messages: list[Message] = []
    lines: list[int] = []  # where each message came from
    for entry in _replies([entry for entry in entries if entry.reply is not None]):
        _extend(messages, lines, entry)
        messages.append(Message("assistant", entry.reply or "", one_per_rater(entry.labels, "lines")))
        lines.append(entry.line)
    ratings = [entry for entry in entries if entry.reply is None]
    for entry in ratings:
        _extend(messages, lines, entry)
    if not messages:
        raise LineError(entries[0].line, "this rates a conversation that has no messages; give them in 'context'")
    rated = one_per_rater((label for entry in ratings for label in entry.labels), "lines")
    return Conversation(
        messages, name, bot, rated, line=entries[0].line, comparisons=_comparisons(pairs, len(messages))
    )


def _comparisons(entries: list[Entry], messages: int) -> list[Comparison]:
    found: dict[object, tuple[Conversation, list[tuple[int, Label]]]] = {}
    for entry in entries:
        assert entry.rival is not None
        if len(entry.context) + (entry.reply is not None) != messages:
            raise LineError(
                entry.line,
                "another row has this 'conversation' with other texts, and each row of a pair must hold its whole "
                "chat; make the texts equal, or give each compared reply its own value in 'conversation'",
            )
        key = entry.rival.bot, entry.rival.id, *(message.content.strip() for message in entry.rival.messages)
        found.setdefault(key, (entry.rival, []))[1].extend(entry.labels)
    return [Comparison(rival, one_per_rater(labels, "lines")) for rival, labels in found.values() if labels]


def _replies(entries: list[Entry]) -> list[Entry]:
    """One entry for each reply, in the order of the chat."""
    replies: dict[object, Entry] = {}
    for entry in entries:
        if (entry.turn is None) != (entries[0].turn is None):
            raise LineError(
                entry.line, f"only one of this row and line {entries[0].line} has a 'turn'; give it in both"
            )
        first = replies.setdefault(entry.texts() if entry.turn is None else entry.turn, entry)
        if first is not entry:
            if first.texts() != entry.texts():
                differing = "reply" if first.texts()[0] == entry.texts()[0] else "context"
                raise LineError(entry.line, f"line {first.line} has the same turn but another {differing}")
            first.labels += entry.labels
    if all(entry.plain and entry.turn is None for entry in replies.values()):
        return list(replies.values())
    return sorted(replies.values(), key=lambda entry: len(entry.context) if entry.turn is None else entry.turn)


def _extend(messages: list[Message], lines: list[int], entry: Entry) -> None:
    """Add what an entry's context tells beyond the messages so far."""
    if entry.plain and entry.reply is not None:
        new = entry.context
    else:
        for number, (message, (role, text)) in enumerate(zip(messages, entry.context, strict=False)):
            if (message.role, message.content.strip()) != (role, text.strip()):
                raise LineError(
                    entry.line,
                    f"message {number + 1} of the context is not as on line {lines[number]}; "
                    "give different chats different values in 'conversation'",
                )
        if entry.reply is not None and len(entry.context) < len(messages):
            raise LineError(
                entry.line,
                f"the context lacks the reply on line {lines[-1]}, which comes earlier in the same conversation; "
                "give different chats different values in 'conversation'",
            )
        new = entry.context[len(messages) :]
    messages.extend(Message(role, text) for role, text in new)
    lines.extend([entry.line] * len(new))
