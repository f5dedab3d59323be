"""Stored scores, as the columns that a report is computed from."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import orjson
from django.db.models import TextField
from django.db.models.functions import Cast

from evaluation import study
from evaluation.metrics.catalogue import CATALOGUE, JUDGE, MODEL_LABELLED
from webapp.models import Campaign, Conversation, Metric, Turn
from webapp.queries.pieces import pieces
from webapp.queries.scores import current_metrics, scorable


def turn_ids(conversations: study.Ids, positions: study.Ids) -> study.Ids:
    return conversations * 2**24 + positions


def metrics_of(campaign: Campaign, place: dict[int, int], left_out: set[int]) -> dict[str, study.Metric]:
    """`place` has each bot's position in the study, and `left_out` the conversations whose scores don't count."""
    metrics = current_metrics(campaign)
    total = scorable(campaign).count() if metrics else 0
    found = {name: _columns(metric, place, total, left_out) for name, metric in metrics.items()}
    if MODEL_LABELLED in found:
        judged = _judged(campaign, metrics[MODEL_LABELLED], place, left_out)
        found[JUDGE] = replace(found.pop(MODEL_LABELLED), judged=judged)
    return found


def _columns(metric: Metric, place: dict[int, int], total: int, left_out: set[int]) -> study.Metric:
    stored = metric.scores.filter(value__isnull=False, bot__in=place)
    of_bots: dict[int, Any] = {place[bot]: n for bot, n in stored.filter(conversation=None).values_list("bot", "value")}
    columns = stored.values_list("bot", "conversation", "value", Cast("turns", TextField()))
    parts = pieces(Conversation.objects.all(), place)
    rows: list[Any] = [row for conversations in parts for row in columns.filter(conversation__in=conversations)]
    rows = [row for row in rows if row[1] not in left_out] if left_out else rows
    bot = np.array([place[row[0]] for row in rows], np.int64)
    conversation = np.array([row[1] for row in rows], np.int64)
    pairs = orjson.loads(f"[{','.join(row[3] for row in rows)}]")
    owner = np.repeat(np.arange(len(rows)), [len(each) for each in pairs])
    position, value = np.array([pair for each in pairs for pair in each], float).reshape(-1, 2).T
    is_computed = metric.name in (*CATALOGUE, MODEL_LABELLED)
    return study.Metric(
        metric.scorer,
        metric.version,
        metric.better,  # type: ignore[arg-type]
        study.Scores(bot, conversation, np.array([row[2] for row in rows], float)),
        study.Scores(bot[owner], conversation[owner], value, turn_ids(conversation[owner], position.astype(np.int64))),
        of_bots,
        is_baseline=metric.name in CATALOGUE and CATALOGUE[metric.name].is_baseline,
        unscored=max(0, total - metric.scores.exclude(conversation=None).count()) if is_computed else 0,
    )


def _judged(campaign: Campaign, metric: Metric, place: dict[int, int], left_out: set[int]) -> study.Judged:
    ids, answers, missing = [], [], Counter[int]()
    for part in pieces(Conversation.objects.all(), place):
        stored = metric.scores.filter(conversation__in=part).values_list("bot", "conversation", "turns", "detail")
        rows: list[Any] = [row for row in stored if row[1] not in left_out]
        turns = Turn.objects.filter(conversation__in=part, role="assistant")
        contexts = {(pk, at): key for pk, at, key in turns.values_list("conversation", "position", "context_key")}
        for bot, pk, scored, detail in rows:
            missing[place[bot]] += detail["missing"]
            for (at, _), pair in zip(scored, detail["answers"], strict=True):
                if (pk, at) in contexts:  # unless it has just been deleted
                    ids.append((place[bot], pk, contexts[pk, at], at))
                    answers.append(pair)
    bot, conversation, context, position = np.array(ids, np.int64).reshape(-1, 4).T
    sensible, specific = np.array(answers, float).reshape(-1, 2).T
    sampled = frozenset(place[pk] for pk in _sampled_bots(campaign) if pk in place)
    turn = turn_ids(conversation, position)
    return study.Judged(bot, conversation, context, turn, sensible, specific, sampled, dict(missing))


def _sampled_bots(campaign: Campaign) -> list[int]:
    """Those whose replies Turnmark dealt, in its shuffled order. Who stops labelling a live chat is no accident."""
    if campaign.is_interactive or not campaign.takes_participants:
        return []
    return [bot.pk for bot in campaign.bots.all() if not bot.conversations.filter(imported=True).exists()]
