"""Identical replies from different bots share their labels, and a file gives those under each bot."""

from collections.abc import Iterator

from evaluation.records import TOO_LATE, Conversation, Label


class Repeats:
    def __init__(self) -> None:
        self._first_bots: dict[int, str | None] = {}  # by a hash of a reply and its labels

    def labels_in(self, record: Conversation) -> Iterator[tuple[int | None, list[Label], bool]]:
        """Each labelled turn's number, or None for the ratings; its labels; and whether another bot had them first."""
        for turn, said, labels in _labelled(record):
            given = [(each.rater, each.seconds, *sorted(each.answers.items())) for each in labels if each.rater]
            is_known = len(given) == len(labels)  # an unknown rater may be anyone
            key = hash((said, frozenset(given), labels[0].excluded == TOO_LATE))
            yield turn, labels, is_known and self._first_bots.setdefault(key, record.bot) != record.bot


def _labelled(record: Conversation) -> Iterator[tuple[int | None, int, list[Label]]]:
    """With a hash of all that was said so far. A system prompt is part of the bot."""
    said = 0
    for turn, message in enumerate(record.messages, 1):
        if message.role != "system":
            said = hash((said, message.role, message.content, str(message.extra.get("masked"))))
        if message.labels:
            yield turn, said, message.labels
    if record.ratings:
        yield None, said, record.ratings
