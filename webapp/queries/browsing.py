"""Finding conversations by bot, answer, disagreement and text."""

from __future__ import annotations

from typing import Any, Literal

from django.core.paginator import Page, Paginator
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.db.models.fields.json import KT
from django.db.models.lookups import GreaterThan
from pydantic import Field

from bots.specs import Settings, Text
from webapp.models import Campaign, Conversation, Item, Label, Turn
from webapp.queries.chats import was_written_in
from webapp.queries.pieces import pieces

PAGE_SIZE = 25


class Paging(Settings):
    page: int = Field(1, ge=1, le=10**9, description=f"A page has {PAGE_SIZE} rows.")


class Filters(Paging):
    bot: Text | None = Field(None, description="A bot's name.")
    answer: Literal["sensible", "not_sensible", "specific", "not_specific"] | None = Field(
        None, description="It has a reply on which the majority answered so."
    )
    disagreement: bool = Field(False, description="It has a reply or a pair on which the raters disagreed.")
    named_itself: bool = Field(False, description="It has a reply in which the bot gave its name away.")
    text: Text | None = Field(None, max_length=500, description="One of its messages holds this, in any letter case.")


def page_of(rows: QuerySet[Any] | list[int], paging: Paging) -> Page[Any]:
    return Paginator(rows, PAGE_SIZE).get_page(paging.page)


def conversations_matching(campaign: Campaign, filters: Filters) -> Page[Any]:
    """The page asked for, newest first."""
    bots = campaign.bots.filter(name=filters.bot) if filters.bot else campaign.bots.all()
    ids = [pk for piece in pieces(Conversation.objects.all(), bots) for pk in _matching(piece, filters)]
    page = page_of(sorted(ids, reverse=True), filters)
    page.object_list = Conversation.objects.filter(pk__in=list(page)).select_related("bot").order_by("-pk")
    return page


def _matching(conversations: QuerySet[Conversation], filters: Filters) -> QuerySet[Conversation, int]:
    found = conversations.filter(Q(participant=None) | was_written_in())
    turns = Turn.objects.filter(conversation=OuterRef("pk"))
    if filters.text:
        found = found.filter(Exists(turns.filter(text__iregex=_literal(filters.text))))
    if filters.named_itself:
        found = found.filter(Exists(turns.filter(names_itself=True)))
    if filters.answer or filters.disagreement:
        items = _items(Turn.objects.filter(conversation__in=conversations).values("item"), filters)
        matches = Q(pk__in=Turn.objects.filter(item__in=items).values("conversation"))
        if not filters.answer:
            matches |= Q(pk__in=_disputed(conversations, "conversation")) | Q(pk__in=_disputed(conversations, "rival"))
        found = found.filter(matches)
    return found.values_list("pk", flat=True)


def _disputed(among: QuerySet[Conversation], side: str) -> QuerySet[Any]:
    """Those that are on this side of a pair whose outcome the raters disagree on."""
    pairs = Item.objects.filter(rival__isnull=False, **{f"{side}__in": among})
    labels = _counted(pairs).values("item").alias(outcomes=Count(KT("answers__outcome"), distinct=True))
    return Item.objects.filter(pk__in=labels.filter(outcomes__gt=1).annotate(n=Count("pk")).values("item")).values(side)


def _counted(items: QuerySet[Any]) -> QuerySet[Label]:
    return Label.objects.filter(item__in=items, excluded=None).exclude(source=Label.Source.MODEL)


def _literal(text: str) -> str:
    """A pattern for the text itself. SQLite's LIKE ignores letter case only in ASCII."""
    return "".join(f"\\{letter}" if letter.isascii() and not letter.isalnum() else letter for letter in text)


def _items(among: QuerySet[Any], filters: Filters) -> QuerySet[Any]:
    answers = {
        "sensible": Q(answers__sensible=True),
        "not_sensible": Q(answers__sensible=False),
        "specific": Q(answers__specific=True),
        "not_specific": Q(answers__specific=False) | Q(answers__sensible=False),
    }
    tallies = (
        _counted(among).values("item").alias(**{name: Count("pk", filter=given) for name, given in answers.items()})
    )
    if filters.answer:
        tallies = tallies.filter(GreaterThan(2 * F(filters.answer), F("sensible") + F("not_sensible")))
    if filters.disagreement:
        tallies = tallies.filter(Q(sensible__gt=0, not_sensible__gt=0) | Q(specific__gt=0, not_specific__gt=0))
    return tallies.annotate(n=Count("pk")).values("item")
