"""A campaign as the columns that its report is computed from."""

from collections import defaultdict
from typing import Any

import numpy as np
from django.db.models import Count, Q

from evaluation.report import build_report
from evaluation.study import (
    UNKNOWN_RATER,
    BotFacts,
    Ids,
    MeasuredPerplexity,
    Ratings,
    Replies,
    StatedPerplexity,
    Study,
    Votes,
)
from webapp.models import Bot, Campaign, Conversation, Item, Label, Turn
from webapp.queries.chats import was_written_in
from webapp.queries.records import ANSWERS_AS_TEXT, parse_answers


def report_of(campaign: Campaign) -> dict[str, Any]:
    while True:
        imports = campaign.imported_files.count()
        study = study_of(campaign)
        # An import replaces the conversations that it adds to, so reads from before and after it don't add up.
        if campaign.imported_files.count() == imports:
            return build_report(study)
        campaign.refresh_from_db()


def study_of(campaign: Campaign) -> Study:
    bots = list(campaign.bots.all())
    place = {bot.pk: position for position, bot in enumerate(bots)}
    # A model's labels are never part of people's scores.
    labels = Label.objects.filter(item__bot__in=place).exclude(source=Label.Source.MODEL)
    rows = list(labels.values_list("item", "rater", ANSWERS_AS_TEXT))
    items = _ids([row[0] for row in rows])
    numbers: dict[str | None, int] = {None: UNKNOWN_RATER}
    raters = _ids([numbers.setdefault(row[1], len(numbers)) for row in rows])
    spellings: dict[str, int] = {}
    spelling = _ids([spellings.setdefault(row[2], len(spellings)) for row in rows])
    answers = [parse_answers(text) for text in spellings]

    def answers_to(question: str) -> Any:
        values = [each.get(question) for each in answers]
        return np.array([value if isinstance(value, int | float) else np.nan for value in values], float)[spelling]

    # Read after the labels, so that each label's turn is there while people go on labelling.
    turns = Turn.objects.filter(item__bot__in=place)
    replies = _table(turns.values_list("item", "conversation__bot", "conversation", "context_key"), place, 4)
    sensible = answers_to("sensible")
    is_vote = np.isin(items, replies[:, 0]) & ~np.isnan(sensible)
    replies = replies[np.isin(replies[:, 0], items[is_vote])]

    wholes = Item.objects.filter(bot__in=place, position=None).order_by("pk")
    rated = _table(wholes.values_list("pk", "bot", "conversation"), place, 3)
    is_rating = np.isin(items, rated[:, 0])
    ratings = {}
    for question in sorted({question for index in set(spelling[is_rating].tolist()) for question in answers[index]}):
        values = answers_to(question)
        if (chosen := is_rating & ~np.isnan(values)).any():
            about = rated[np.searchsorted(rated[:, 0], items[chosen])]
            ratings[question] = Ratings(about[:, 1], about[:, 2], raters[chosen], values[chosen])

    votes = Votes(items[is_vote], raters[is_vote], sensible[is_vote], answers_to("specific")[is_vote])
    live = campaign.is_interactive if campaign.takes_participants else None
    counts = mishaps(campaign)
    facts = [BotFacts(bot.name, perplexity_of(bot), **counts[bot.pk]) for bot in bots]
    return Study(campaign.slug, campaign.name, campaign.simulated, facts, Replies(*replies.T), votes, ratings, live)


def _ids(numbers: list[Any]) -> Ids:
    return np.array(numbers, np.int64)


def _table(rows: Any, place: dict[int, int], width: int) -> Ids:
    """Rows of ids, with the bot in the second column replaced by its position."""
    table = _ids(list(rows)).reshape(-1, width)
    table[:, 1] = [place[bot_id] for bot_id in table[:, 1].tolist()]
    return table


def perplexity_of(bot: Bot) -> MeasuredPerplexity | StatedPerplexity | None:
    if bot.stated_perplexity:
        return StatedPerplexity(**bot.stated_perplexity)
    return MeasuredPerplexity(**bot.perplexity) if bot.perplexity else None


def mishaps(campaign: Campaign) -> dict[int, dict[str, int]]:
    """For each bot: its chats, those abandoned, its failures, and its replies cut off at the token limit."""
    counts: dict[int, dict[str, int]] = defaultdict(lambda: {"chats": 0, "abandoned": 0, "failures": 0, "cut_off": 0})
    ending = Conversation.Ending
    is_chat = Q(participant__isnull=False) | Q(ending__in=[ending.FINISHED, ending.ABANDONED, ending.CLOSED])
    conversations = Conversation.objects.filter(is_chat | Q(ending=ending.FAILED), bot__campaign=campaign)
    for row in (
        conversations.filter(was_written_in())
        .values("bot")
        .annotate(
            chats=Count("pk", filter=is_chat),
            abandoned=Count("pk", filter=Q(ending=ending.ABANDONED)),
            failures=Count("pk", filter=Q(ending=ending.FAILED)),
        )
    ):
        counts[row["bot"]] |= {name: row[name] for name in ("chats", "abandoned", "failures")}
    cut_off = Turn.objects.filter(conversation__bot__campaign=campaign, cut_off=True)
    for bot_id, count in cut_off.values_list("conversation__bot").annotate(Count("pk")):
        counts[bot_id]["cut_off"] = count
    return counts
