"""When a live reply is shown. Reply time must not tell the bots apart."""

import random
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from webapp import events
from webapp.actions.writing import writing
from webapp.models import Bot, Campaign, Job, Participant, Turn
from webapp.models.campaigns import LOCAL_KINDS
from webapp.models.jobs import UNFINISHED

TIMES_KEPT = 40
USUAL = 0.8  # the quantile of the slowest bot's times that every reply waits for


def equalised_seconds(own: Sequence[float], others: Sequence[Sequence[float]], chance: random.Random) -> float:
    """How long to hold a reply, given each bot's recent reply times.

    It is shown at the latest of its own time, a time drawn from each other bot's, and the slowest bot's usual time.
    That maximum has the same distribution whichever bot spoke, tail included.
    """
    usual = [sorted(times)[int(USUAL * len(times))] for times in (own, *others) if times]
    return max([*usual, *(chance.choice(times) for times in others if times)], default=0)


def _rivals(campaign: Campaign) -> list[Bot]:
    """The bots whose times must be made equal."""
    bots = list(campaign.bots.exclude(spec=None).only("reply_seconds", "campaign"))
    return bots if campaign.rules.reply_delay == "auto" and len(bots) > 1 else []


def order_warm_ups(campaign: Campaign) -> None:
    """Have untimed bots loaded and timed. No reply is shown before they all are."""
    for bot in _rivals(campaign):
        if not bot.reply_seconds and not bot.jobs.filter(kind=Job.Kind.WARM_UP, status__in=UNFINISHED).exists():
            bot.jobs.filter(kind=Job.Kind.WARM_UP).delete()
            bot.jobs.create(kind=Job.Kind.WARM_UP)


def warm_up_again() -> None:
    """A new worker must load its models, which would make their first replies late."""
    statuses = [Campaign.Status.OPEN, Campaign.Status.PAUSED]
    for campaign in Campaign.objects.filter(kind=Campaign.Kind.INTERACTIVE, status__in=statuses, purge_at=None):
        with writing(campaign.pk):
            campaign.bots.filter(spec__kind__in=LOCAL_KINDS).update(reply_seconds=None)
            order_warm_ups(campaign)


def store_warm_up(bot: Bot, seconds: list[float]) -> None:
    bot.reply_seconds = seconds
    bot.save(update_fields=["reply_seconds"])
    unshown = Turn.objects.filter(conversation__bot__campaign=bot.campaign, status=Turn.Status.GENERATED, show_at=None)
    for turn in unshown.select_related("conversation"):
        turn.asked_at = timezone.now()  # as if asked now, like the replies that are still being written
        schedule(turn, bot.campaign)


def note_reply_time(bot: Bot, seconds: float) -> None:
    if bot.reply_seconds is not None or not _rivals(bot.campaign):
        bot.reply_seconds = [*(bot.reply_seconds or []), round(seconds, 3)][-TIMES_KEPT:]


def schedule(turn: Turn, campaign: Campaign) -> None:
    """Set the time at which a stored reply is shown. Its participant isn't idle before then."""
    times: dict[int, Any] = {bot.pk: bot.reply_seconds for bot in _rivals(campaign)}
    if None in times.values():
        return
    seconds = campaign.rules.reply_delay
    if seconds == "auto":
        own = times.pop(turn.conversation.bot_id, [])
        seconds = equalised_seconds(own, list(times.values()), random.Random())
    now = timezone.now()
    turn.show_at = max(now, (turn.asked_at or now) + timedelta(seconds=seconds))
    turn.save(update_fields=["show_at"])
    if participant_id := turn.conversation.participant_id:
        hold_until = turn.show_at + timedelta(minutes=campaign.rules.hold_minutes)
        Participant.objects.filter(pk=participant_id).update(hold_until=hold_until)
        turn.conversation.assignments.filter(handle=turn.handle).update(shown_at=turn.show_at)
        transaction.on_commit(partial(events.state_changed, participant_id))
