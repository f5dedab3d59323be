"""An import's pairs. They wait on disk until every conversation is stored, since storing one again replaces it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from evaluation import records
from evaluation.formats.spool import Spool
from evaluation.merging import merged_labels
from evaluation.records import InputError, for_the_rival
from webapp.actions.storing import store_pairs
from webapp.actions.writing import writing
from webapp.models import Campaign, Conversation, Item
from webapp.queries.records import labels_by_item

EARLIER = "an earlier import"  # in place of a file's name

Key = tuple[str | None, str | None]  # a conversation's bot and id


class Pair(NamedTuple):
    file: str
    line: int
    sides: tuple[records.Conversation, records.Conversation]
    labels: list[records.Label]  # for the first

    @property
    def where(self) -> str:
        return f"{self.file}: line {self.line}" if self.line else self.file


class Waiting(Spool[Pair]):
    def add_those_of(self, conversations: Iterable[records.Conversation], file: str) -> None:
        for record in conversations:
            for pair in record.comparisons:
                self.add(Pair(file, record.line, (record.bare(), pair.rival), pair.labels))


def add_pairs(staging: Campaign, pairs: list[Pair], rows: dict[Key, Conversation]) -> None:
    """Each joins any earlier account of it, from either side."""
    ids = [tuple(rows[side.bot, side.id].pk for side in pair.sides) for pair in pairs]
    either = {pk for both in ids for pk in both}
    earlier = Item.objects.filter(conversation__in=either, rival__in=either)
    known = {(own, rival): pk for pk, own, rival in earlier.values_list("pk", "conversation", "rival")}
    wanted = {*ids, *(both[::-1] for both in ids)}
    known = {both: pk for both, pk in known.items() if both in wanted}
    stored = labels_by_item(list(known.values()))
    labels = defaultdict(list, {both: stored[pk] for both, pk in known.items()})
    for pair, (own, rival) in zip(pairs, ids, strict=True):
        both, new = (
            ((rival, own), map(for_the_rival, pair.labels)) if (rival, own) in labels else ((own, rival), pair.labels)
        )
        try:
            labels[both] = merged_labels(labels[both], list(new), "it")
        except InputError as error:
            first, second = (f"{side.bot}'s {side.id!r}" for side in pair.sides)
            raise InputError(f"{pair.where}: {first} is already set beside {second}, and {error}") from None
    by_id = {row.pk: row for row in rows.values()}
    with writing(staging.pk):
        Item.objects.filter(pk__in=known.values()).delete()
        store_pairs({(by_id[own], by_id[rival]): given for (own, rival), given in labels.items() if given})
