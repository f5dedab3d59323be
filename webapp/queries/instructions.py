"""How large one person's task is."""

import math
from statistics import fmean
from typing import Any

from evaluation.screening import MOST_CHECKS
from webapp.models import Campaign, Item, Participant
from webapp.queries.chats import finished_chats, live_bots

SECONDS_TO_READ = 90
SECONDS_FOR_ONBOARDING = 150  # the lesson and test, in place of most of that reading
SECONDS_FOR_AN_ITEM = 12
SECONDS_FOR_AN_EXCHANGE = 30
SECONDS_FOR_A_FURTHER_QUESTION = 5
SECONDS_FOR_A_FURTHER_MESSAGE = 3
ITEMS_FOR_A_GOLD_SLOT = 4
SETTLED_AT_ONCE = 0.4  # of the votes that could be spared, the share that usually is


def expected_exchanges(campaign: Campaign) -> float:
    rules = campaign.rules
    return rules.conversations_per_participant * (rules.bot_turns.min + rules.bot_turns.max) / 2


def extra_seconds(campaign: Campaign, chats: list[dict[str, Any]] | None) -> float:
    """For the second reply or chat of a pair, and for the share of a task that is writing."""
    if campaign.is_interactive:
        return 0
    messages = fmean(2 * len(chat["messages"]) for chat in chats) if chats else 1
    reading = messages * SECONDS_FOR_A_FURTHER_MESSAGE * campaign.is_pairwise
    written = sum((bot.spec or {})["replies_each"] for bot in campaign.bots.all() if bot.is_human)
    return reading + (SECONDS_FOR_AN_EXCHANGE - SECONDS_FOR_AN_ITEM) * min(1, written / (campaign.items_each or 1))


def gold_slots(campaign: Campaign) -> int:
    """How often a person may be given a gold item. The usual person gets one about half the time."""
    if campaign.rules.gold == "none":
        return 0
    items: float = campaign.items_each
    if campaign.is_interactive:
        items = expected_exchanges(campaign) * SECONDS_FOR_AN_EXCHANGE / SECONDS_FOR_AN_ITEM
    return min(MOST_CHECKS, int(items // ITEMS_FOR_A_GOLD_SLOT))


def _most_checks(campaign: Campaign) -> int:
    return gold_slots(campaign) * campaign.items_per_static_reply


def task_size(campaign: Campaign) -> int:
    """The most items that a person in a static campaign answers. It must not move when one turns out to be gold."""
    return min(campaign.rules.items_per_participant, campaign.size + _most_checks(campaign))


def labels_each(campaign: Campaign) -> float:
    """The usual person's, in a campaign that has no live chats."""
    return min(campaign.size, campaign.rules.items_per_participant - _most_checks(campaign) / 2)


def expected_participants(campaign: Campaign) -> int:
    """How many it takes to fill the campaign."""
    rules = campaign.rules
    if campaign.is_interactive:
        chats = rules.conversations_per_bot * sum(1 + bot.is_human for bot in live_bots(campaign))
        return math.ceil(chats / rules.conversations_per_participant)
    votes = rules.raters - campaign.spared_at_first * SETTLED_AT_ONCE
    writing = Item.objects.filter(bot__campaign=campaign, task=Item.Task.WRITE).count()
    return max(
        math.ceil((campaign.size * votes + writing) / (labels_each(campaign) or 1)), rules.raters + bool(writing)
    )


def _seconds(campaign: Campaign, exchanges: float, items: float) -> float:
    further = len(campaign.rules.questions) * SECONDS_FOR_A_FURTHER_QUESTION
    start = SECONDS_TO_READ + (campaign.rules.onboarding != "none") * SECONDS_FOR_ONBOARDING
    return (
        start
        + exchanges * (SECONDS_FOR_AN_EXCHANGE + further)
        + items * (SECONDS_FOR_AN_ITEM + campaign.extra_seconds + further)
    )


def _whole_seconds(campaign: Campaign) -> float:
    if campaign.is_interactive:
        return _seconds(campaign, expected_exchanges(campaign), gold_slots(campaign) / 2)
    return _seconds(campaign, 0, task_size(campaign))


def estimated_minutes(campaign: Campaign) -> int:
    return math.ceil(_whole_seconds(campaign) / 60)


def share_done(participant: Participant) -> float:
    """By the time that their steps usually take. The start counts once they pass the test, or give a label."""
    campaign, labels, checks = (
        participant.campaign,
        participant.labels + participant.written,
        participant.checks_answered,
    )
    if not (labels or checks or (participant.attempts and participant.stage == Participant.Stage.WORK)):
        return 0
    if campaign.is_interactive:  # a finished chat counts as one of the usual length
        chats = finished_chats(participant.pk, 0) / campaign.rules.conversations_per_participant
        done = _seconds(campaign, max(labels, chats * expected_exchanges(campaign)), checks)
    else:
        done = _seconds(campaign, 0, labels + checks)
    return min(1, round(done / _whole_seconds(campaign), 4))
