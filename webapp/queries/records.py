"""Rows as conversation records, for exports and for the conversation pages."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import orjson
from django.db.models import F, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast

from evaluation import records
from evaluation.formats import write_conversations
from evaluation.records import InputError
from webapp.models import Campaign, Conversation, Item, Label, Metric, Score, Turn
from webapp.models.conversations import SPOKEN
from webapp.queries.campaigns import listed
from webapp.queries.chats import was_written_in
from webapp.queries.scores import current_metrics

PAGE_SECONDS = 0.04
LARGEST_PAGE = 2000
SCORES_KEY, VERSIONS_KEY = "automatic_metrics", "automatic_metric_versions"

# Labels have few distinct answers, so parsing each spelling once is most of an export's or report's speed.
ANSWERS_AS_TEXT = Cast("answers", TextField())
parse_answers = lru_cache(maxsize=1024)(orjson.loads)


def as_records(rows: QuerySet[Conversation], with_extra: bool = True) -> dict[int, records.Conversation]:
    """By row id. Replies that never came are left out."""
    extra = F("extra") if with_extra else Value(None, TextField())
    listing = rows.order_by("pk").values_list("pk", "name", "bot__name", "ending", "stage", extra)
    found = {
        pk: records.Conversation([], name, bot, [], (more or {}) | ({"ending": ending} if ending else {}), stage=stage)
        for pk, name, bot, ending, stage, more in listing
    }
    turns = Turn.objects.filter(conversation__in=rows, status__in=SPOKEN)
    wholes = Item.objects.filter(position=None, rival=None)
    own, shared = wholes.filter(conversation__in=rows), wholes.filter(conversation__twins__in=rows)
    labels: dict[int | None, list[records.Label]] = defaultdict(list)  # by item, and filled last
    for pk, item in [*own.values_list("conversation", "pk"), *shared.values_list("conversation__twins", "pk")]:
        if pk in found:
            found[pk].ratings = labels[item]
    spoken = turns.order_by("conversation", "position")
    for pk, role, text, turn_item, more in spoken.values_list("conversation", "role", "text", "item", extra):
        if pk in found:
            message = records.Message(role, text, labels[turn_item] if turn_item else [], more or {})
            found[pk].messages.append(message)
    for item, given in labels_by_item(
        turns.values("item").union(own.values("pk"), shared.values("pk"), all=True)
    ).items():
        labels[item] += given
    for pk, _, pair in comparisons(Item.objects.filter(conversation__in=rows), "conversation", "rival"):
        if pk in found:
            found[pk].comparisons.append(pair)
    return found


def labels_by_item(items: QuerySet[Any] | list[int]) -> dict[int, list[records.Label]]:
    labels = defaultdict(list)
    stored = Label.objects.filter(item__in=items).order_by("pk")
    fields = ("item", "rater", ANSWERS_AS_TEXT, "source", "seconds", "instructions", "excluded")
    for item, rater, answers, source, seconds, instructions, excluded in stored.values_list(*fields):
        labels[item].append(records.Label(rater, parse_answers(answers), source, seconds, instructions, excluded))
    return labels


def comparisons(items: QuerySet[Item], own: str, other: str) -> list[tuple[int, int, records.Comparison]]:
    """The labelled pairs among the items, each after the row ids of its two sides. `other` is given as the rival."""
    items = items.filter(rival__isnull=False)
    pairs = list(items.order_by("pk").values_list("pk", own, other, f"{other}__name", f"{other}__bot__name"))
    if not pairs:
        return []
    labels, messages = labels_by_item(items), defaultdict(list)
    turns = Turn.objects.filter(conversation__in=items.values(other), status__in=SPOKEN)
    for pk, role, text in turns.order_by("conversation", "position").values_list("conversation", "role", "text"):
        messages[pk].append(records.Message(role, text))  # type: ignore[arg-type]
    return [
        (pk, rival, records.Comparison(records.Conversation(messages[rival], name, bot), labels[item]))
        for item, pk, rival, name, bot in pairs
        if labels[item] and messages[rival]
    ]


def comparisons_with(rows: Collection[Conversation]) -> dict[int, list[tuple[int, records.Comparison]]]:
    """By row id: every pair that it is in, from its own side, after its rival's row id."""
    found = defaultdict(list)
    for pk, rival, pair in comparisons(Item.objects.filter(conversation__in=rows), "conversation", "rival"):
        found[pk].append((rival, pair))
    for pk, rival, pair in comparisons(Item.objects.filter(rival__in=rows), "rival", "conversation"):
        found[pk].append((rival, records.Comparison(pair.rival, list(map(records.for_the_rival, pair.labels)))))
    return found


def has_pairs(campaign: Campaign) -> bool:
    imported = Item.objects.filter(rival__bot__campaign=campaign)
    return campaign.is_pairwise or (campaign.imported_files.exists() and imported.exists())


def add_scores(found: dict[int, records.Conversation], metrics: Collection[Metric]) -> None:
    """Put the metrics' figures on the conversations and their turns, and their versions on the conversations."""
    versions = {metric.name: f"{metric.scorer}, {metric.version}" for metric in metrics}
    names = {metric.pk: metric.name for metric in metrics}
    scores = Score.objects.filter(conversation__in=list(found), metric__in=names, value__isnull=False)
    figures: dict[tuple[int, int | None], dict[str, float | None]] = defaultdict(dict)
    for pk, metric, value, turns in (
        scores.order_by("metric__name").values_list("conversation", "metric", "value", "turns") if names else ()
    ):
        for position, figure in [(None, value), *turns]:
            figures[pk, position][names[metric]] = figure
    for (pk, position), values in figures.items():
        # A reply that came after the record was read has no place in it.
        for owner in [found[pk]] if position is None else found[pk].messages[position : position + 1]:
            owner.extra[SCORES_KEY] = values
        if position is None:
            found[pk].extra[VERSIONS_KEY] = {name: versions[name] for name in values}


def records_of(rows: Iterable[Conversation], metrics: Collection[Metric] = ()) -> list[records.Conversation]:
    ids = [row.pk for row in rows]
    found = as_records(Conversation.objects.filter(pk__in=ids))
    add_scores(found, metrics)
    return [found[pk] for pk in ids]


def all_records(campaign: Campaign, with_extra: bool = True) -> Iterator[records.Conversation]:
    """A page at a time, with no cursor left open: on SQLite, one would block every participant's write."""
    imports = campaign.imported_files.count()
    metrics = current_metrics(campaign).values() if with_extra else []
    for bot in campaign.bots.all():
        remaining = conversations = bot.conversations.filter(Q(participant=None) | was_written_in())
        size = 25
        while ids := list(remaining.order_by("pk").values_list("pk", flat=True)[:size]):
            started = time.perf_counter()
            page = as_records(conversations.filter(pk__range=(ids[0], ids[-1])), with_extra)
            add_scores(page, metrics)
            # Conversations differ a thousandfold in size, so pages are sized by the work that the last one took.
            size = min(int(size * PAGE_SECONDS / (time.perf_counter() - started)) + 10, 4 * size, LARGEST_PAGE)
            yield from (_cut_off(record, bot.rests_since) for record in page.values())
            remaining = conversations.filter(pk__gt=ids[-1])
    # An import replaces the conversations that it adds labels to, so pages before and after it don't add up.
    if campaign.imported_files.count() != imports or not listed().filter(pk=campaign.pk).exists():
        raise InputError("The campaign was imported into or deleted during the export. Export it again.")


def export(campaign: Campaign, format: str) -> Iterator[bytes]:
    conversations = all_records(campaign, with_extra=format == "jsonl")
    return write_conversations(conversations, format, campaign.further_questions, has_pairs(campaign))


def _cut_off(record: records.Conversation, last_look: int | None) -> records.Conversation:
    """A file must say which labels the report leaves out."""
    if last_look and (record.stage or 0) > last_look:
        for message in record.messages:
            message.labels = list(map(_too_late, message.labels))
        record.ratings = list(map(_too_late, record.ratings))
    return record


def _too_late(label: records.Label) -> records.Label:
    return replace(label, excluded=label.excluded or records.TOO_LATE)
