"""Choosing a participant's next item, in a campaign that has no live chats."""

import random
from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.fields.json import KT

from webapp import prepared
from webapp.actions import gold, holds
from webapp.models import Assignment, Bot, Item, Job, Participant
from webapp.models.jobs import UNFINISHED
from webapp.models.labels import TURNS_THEN_WHOLE
from webapp.queries.state import Obstacle
from webapp.stages import STAGES, WINDOW, rank_after

Task = Item.Task


def has_done_enough(participant: Participant) -> bool:
    campaign = participant.campaign
    return participant.labels >= campaign.size or participant.answered_items >= campaign.rules.items_per_participant


def lack_of_work(participant: Participant) -> Obstacle | None:
    return None if _next_item(participant) else _obstacle(participant)


def deal(participant: Participant) -> Obstacle | None:
    """Give them an item to hold, or say why not."""
    expired = _expired_and_still_open(participant.pk)
    if expired and holds.take_back(participant, expired):
        return None
    if (item := _next_in_chat(participant)) is None:  # a gold item in mid-conversation would stand out
        if (item := _next_item(participant)) is None:
            return None if _deal_spared_vote(participant) else _obstacle(participant)
        if item.task != Task.WRITE and gold.deal_in_place_of(participant, item):
            return None
    holds.take(participant, item)
    participant.dealt[str(item.bot_id)] = participant.dealt.get(str(item.bot_id), 0) + (item.task != Task.WRITE)
    return None


def _open_items() -> QuerySet[Item]:
    return Item.objects.filter(free_slots__gt=0, void=None)


def _seen(participant: int) -> QuerySet[Assignment]:
    return Assignment.objects.filter(participant=participant, conversation=OuterRef("conversation"))


@prepared.first
def _expired_and_still_open(participant: int) -> QuerySet[Assignment]:
    expired = Assignment.objects.filter(participant=participant, status=Assignment.Status.EXPIRED)
    return expired.filter(item__free_slots__gt=0).order_by("pk")


def _next_in_chat(participant: Participant) -> Item | None:
    """A recorded chat is gone through forwards and once, so that nobody labels a turn knowing what followed it."""
    latest = participant.latest
    if latest is None or latest.status == Assignment.Status.EXPIRED:
        return None
    item = latest.item
    return (
        None if item.position is None or item.task != Task.LABEL else _open_after(item.conversation_id, item.position)
    )


@prepared.first
def _open_after(conversation: int, position: int) -> QuerySet[Item]:
    later = _open_items().filter(Q(position__gt=position) | Q(position=None), conversation=conversation)
    return later.order_by(TURNS_THEN_WHOLE)


def _next_item(participant: Participant) -> Item | None:
    limit = participant.campaign.affordable_until or rank_after(STAGES)
    for task, bot, stage in _queues(participant):
        where = participant.pk, bot, min(rank_after(stage), limit), random.randrange(2**30, 2**31)
        if item := _drawn_pair(*where) if task == Task.COMPARE else _drawn(task, *where):
            return item
    return None


def _queues(participant: Participant) -> Iterator[tuple[str, int, int]]:
    """Where to look, in order: a task, a bot, and the last stage to take from.

    The stage that the next look reads goes before later ones, or its last items would wait among them. Within it,
    their share of writing comes first, since labels wait for it. Then the bot that they have seen least.
    """
    campaign = participant.campaign
    bots = sorted(_bots_of(campaign.pk), key=lambda bot: (participant.dealt.get(str(bot[0]), 0), random.random()))
    task = Task.COMPARE if campaign.is_pairwise else Task.LABEL
    queues = [(task, pk, rests_since) for pk, rests_since, _ in bots]
    for pk, rests_since, replies_each in bots:
        if replies_each and not participant.excluded:  # an excluded person's reply would use its context up
            queues.insert(0 if participant.written < int(replies_each) else len(queues), (Task.WRITE, pk, rests_since))
    for stage in [campaign.looks_taken + 1, STAGES] if campaign.has_looks else [STAGES]:
        yield from ((task, pk, min(stage, rests_since or STAGES)) for task, pk, rests_since in queues)


@prepared.rows
def _bots_of(campaign: int) -> QuerySet[Bot, Any]:
    bots = Bot.objects.filter(campaign=campaign, is_recheck=False)
    return bots.values_list("pk", "rests_since", KT("spec__replies_each"))


def _one_from_the_front(unseen: QuerySet[Item], bot: int, before: int, divisor: int) -> QuerySet[Item]:
    """A conversation's items share a random rank, so the least remainder draws one conversation, at its first turn."""
    front = unseen.filter(bot=bot, rank__lt=before).order_by("rank", TURNS_THEN_WHOLE)[:WINDOW]
    return Item.objects.filter(pk__in=front).order_by(F("rank") % divisor, TURNS_THEN_WHOLE)


@prepared.first
def _drawn(task: str, participant: int, bot: int, before: int, divisor: int) -> QuerySet[Item]:
    """Whoever wrote a reply has seen its conversation, and so never labels it."""
    return _one_from_the_front(_open_items().filter(~Exists(_seen(participant)), task=task), bot, before, divisor)


@prepared.first
def _drawn_pair(participant: int, bot: int, before: int, divisor: int) -> QuerySet[Item]:
    barred = _seen(participant).filter(Q(item=OuterRef("pk")) | Q(status=Assignment.Status.WRITTEN))
    return _one_from_the_front(_open_items().filter(~Exists(barred), task=Task.COMPARE), bot, before, divisor)


def _held_by_others(participant: Participant) -> QuerySet[Assignment]:
    holders = participant.campaign.participants.filter(hold_until__isnull=False)
    return Assignment.objects.filter(status=Assignment.Status.HELD, participant__in=holders)


def _deal_spared_vote(participant: Participant) -> bool:
    """Someone about to be sent away with full pay may as well give a vote that might yet be needed."""
    if not (participant.campaign.rules.stop_when_settled and participant.has_worked):
        return False
    unsettled = _held_by_others(participant).filter(~Exists(_seen(participant.pk)), item__task=Task.LABEL)
    if other := unsettled.filter(item__spared__gt=-F("item__free_slots")).select_related("item").first():
        holds.add_slots([other.item_id], -1)
        holds.hand_over(participant, other.item)
    return other is not None


def _obstacle(participant: Participant) -> Obstacle:
    campaign = participant.campaign
    jobs = Job.objects.filter(bot__in=campaign.bots.all(), kind=Job.Kind.STATIC_REPLIES)
    if jobs.filter(status__in=UNFINISHED).exists():
        return Obstacle.GENERATING
    held = _held_by_others(participant)
    if held.filter(item__task=Task.WRITE).exists():
        return Obstacle.GENERATING
    passed = _seen(participant.pk).exclude(status=Assignment.Status.EXPIRED)
    if held.filter(~Exists(passed)).exists():
        return Obstacle.HELD
    if _open_items().filter(bot__campaign=campaign, bot__rests_since=None).exists():
        return Obstacle.NOTHING_LEFT
    return Obstacle.BROKEN if jobs.exists() else Obstacle.FULL
