"""Rows as conversation records, for exports and for the conversation pages."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import orjson
from django.db.models import F, Q, TextField, Value
from django.db.models.functions import Cast

from evaluation import records
from evaluation.formats import write_conversations
from webapp.models import Campaign, Conversation, Item, Label, Turn
from webapp.models.conversations import SPOKEN
from webapp.queries.chats import was_written_in

PAGE = 400

# Labels have few distinct answers, so parsing each spelling once is most of an export's or report's speed.
ANSWERS_AS_TEXT = Cast("answers", TextField())
parse_answers = lru_cache(maxsize=1024)(orjson.loads)


def as_records(rows: list[Conversation], with_extra: bool = True) -> list[records.Conversation]:
    """The rows' bots must be loaded. Replies that never came are left out."""
    ids = [row.pk for row in rows]
    turns = Turn.objects.filter(conversation__in=ids, status__in=SPOKEN).order_by("conversation", "position")
    extra = F("extra") if with_extra else Value(None, TextField())
    turn_rows = list(turns.values_list("conversation", "role", "text", "item", extra, "names_itself"))
    whole = dict(Item.objects.filter(conversation__in=ids, position=None).values_list("conversation", "pk"))

    labels = defaultdict(list)
    stored = Label.objects.filter(item__in=[*whole.values(), *(row[3] for row in turn_rows if row[3])]).order_by("pk")
    fields = ("item", "rater", ANSWERS_AS_TEXT, "source", "seconds", "instructions")
    for item, rater, answers, source, seconds, instructions in stored.values_list(*fields):
        labels[item].append(records.Label(rater, parse_answers(answers), source, seconds, instructions))

    messages = defaultdict(list)
    for conversation, role, text, item, more, names_itself in turn_rows:
        more = (more or {}) | ({"names_itself": True} if names_itself else {})
        messages[conversation].append(records.Message(role, text, labels.get(item, []), more))
    return [
        records.Conversation(
            messages[row.pk],
            row.name,
            row.bot.name,
            labels.get(whole.get(row.pk), []),
            (row.extra or {}) | ({"ending": row.ending} if row.ending else {}),
        )
        for row in rows
    ]


def all_records(campaign: Campaign, with_extra: bool = True) -> Iterator[records.Conversation]:
    """A page at a time, with no cursor left open: on SQLite, one would block every participant's write."""
    for bot in campaign.bots.all():
        conversations = bot.conversations.filter(Q(participant=None) | was_written_in()).order_by("pk")
        last = 0
        while rows := list(conversations.filter(pk__gt=last)[:PAGE]):
            yield from as_records(rows, with_extra)
            last = rows[-1].pk


def further_questions(campaign: Campaign) -> list[str]:
    spellings = Label.objects.filter(item__bot__campaign=campaign).values_list(ANSWERS_AS_TEXT, flat=True).distinct()
    return sorted({question for text in spellings for question in parse_answers(text)} - {"sensible", "specific"})


def export(campaign: Campaign, format: str) -> Iterator[bytes]:
    is_table = format != "jsonl"
    questions = further_questions(campaign) if is_table else []
    return write_conversations(all_records(campaign, with_extra=not is_table), format, questions)
