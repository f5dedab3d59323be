"""A campaign as the columns that its report is computed from."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import Count, Q

from evaluation.study import (
    UNKNOWN_RATER,
    BotFacts,
    Ids,
    MeasuredPerplexity,
    Replies,
    StatedPerplexity,
    Study,
    Votes,
)
from webapp.models import Bot, Campaign, Conversation, Item, Label, Turn
from webapp.queries.chats import was_written_in
from webapp.queries.metric_columns import metrics_of, turn_ids
from webapp.queries.pieces import pieces
from webapp.queries.ratings import LabelColumns, ratings_of
from webapp.queries.records import ANSWERS_AS_TEXT, parse_answers


def study_of(campaign: Campaign) -> Study:
    while True:
        imports = campaign.imported_files.count()
        study = _read(campaign)
        # An import replaces the conversations that it adds to, so reads from before and after it don't add up.
        if campaign.imported_files.count() == imports:
            return study
        campaign.refresh_from_db()


def _read(campaign: Campaign) -> Study:
    bots = list(campaign.bots.all())
    place = {bot.pk: position for position, bot in enumerate(bots)}
    labels = _labels(place)

    # Read after the labels, so that each label's turn is there while people go on labelling.
    fields = ("item", "conversation__bot", "conversation", "context_key", "position")
    turn_rows, whole_rows = [], []
    for items in pieces(Item.objects.all(), place):
        turn_rows.append(_table(Turn.objects.filter(item__in=items).values_list(*fields), place, 5))
        whole_rows.append(_table(items.filter(position=None).values_list("pk", "bot", "conversation"), place, 3))
    turns, wholes = _in_order(turn_rows, 5), _in_order(whole_rows, 3)
    turns[:, 4] = turn_ids(turns[:, 2], turns[:, 4])

    sensible, specific = (
        np.array([each.get(question, np.nan) for each in labels.answers], float)[labels.answer]
        for question in ("sensible", "specific")
    )
    is_vote = np.isin(labels.item, turns[:, 0]) & ~np.isnan(sensible)
    votes = Votes(labels.item[is_vote], labels.rater[is_vote], sensible[is_vote], specific[is_vote])
    counts = mishaps(bots)
    return Study(
        campaign.slug,
        campaign.name,
        campaign.simulated,
        [BotFacts(bot.name, perplexity_of(bot), **counts[bot.pk]) for bot in bots],
        Replies(*turns[np.isin(turns[:, 0], votes.item)].T),
        votes,
        ratings_of(campaign, labels, wholes, turns),
        live=campaign.is_interactive if campaign.takes_participants else None,
        metrics=metrics_of(campaign, place),
    )


def _labels(place: dict[int, int]) -> LabelColumns:
    # A model's labels are never part of people's scores.
    labels = Label.objects.exclude(source=Label.Source.MODEL).values_list("item", "rater", ANSWERS_AS_TEXT)
    raters: dict[str | None, int] = {None: UNKNOWN_RATER}
    spellings: dict[str, int] = {}
    item, rater, answer = array("q"), array("q"), array("q")
    for items in pieces(Item.objects.all(), place):
        rows = list(labels.filter(item__in=items))
        item.extend([row[0] for row in rows])
        rater.extend([raters.setdefault(row[1], len(raters)) for row in rows])
        answer.extend([spellings.setdefault(row[2], len(spellings)) for row in rows])
    answers = [parse_answers(text) for text in spellings]
    return LabelColumns(item=_ids(item), rater=_ids(rater), answer=_ids(answer), answers=answers)


def _in_order(tables: list[Ids], width: int) -> Ids:
    table = np.concatenate([_ids([]).reshape(0, width), *tables])
    return table[np.argsort(table[:, 0], kind="stable")]


def _ids(numbers: Sequence[Any]) -> Ids:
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


def mishaps(bots: list[Bot]) -> dict[int, Counter[str]]:
    """For each bot: its chats, those abandoned, its failures, and its replies cut off at the token limit."""
    ending = Conversation.Ending
    is_chat = Q(participant__isnull=False) | Q(ending__in=[ending.FINISHED, ending.ABANDONED, ending.CLOSED])
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for bot in bots:
        for conversations in pieces(Conversation.objects.all(), [bot]):
            counts[bot.pk].update(
                conversations.filter(is_chat | Q(ending=ending.FAILED), was_written_in()).aggregate(
                    chats=Count("pk", filter=is_chat),
                    abandoned=Count("pk", filter=Q(ending=ending.ABANDONED)),
                    failures=Count("pk", filter=Q(ending=ending.FAILED)),
                ),
                cut_off=Turn.objects.filter(conversation__in=conversations, cut_off=True).count(),
            )
    return counts
