"""Whether a chat campaign's bots have room for a newcomer and, if not, how long the wait is.

The door is the whole campaign's. One for each bot would tell someone who waited that theirs is the slow one.
"""

import statistics
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from webapp import prepared
from webapp.models import Bot, Campaign, Job, Participant, Worker
from webapp.queries import workers
from webapp.queries.chats import times_asked
from webapp.queries.instructions import SECONDS_FOR_AN_EXCHANGE, expected_exchanges
from webapp.queries.participants import labels_of_those_at_work

THINKING_SECONDS = 20  # a brisk person's, between one reply and their next message
UNTIMED_SECONDS = 2
BUSY_SHARE = 0.7  # queues grow quickly above it
LOCAL_REPLIES_AT_ONCE = 1.5  # what batching gains on a CPU
STILL_IN_LINE = timedelta(seconds=30)


@dataclass(frozen=True)
class Place:
    number: int  # 1 is next
    seconds: int


def in_line(campaign: Campaign, before: datetime | None = None) -> int:
    """Someone who has stopped asking keeps their place, but holds nobody up."""
    now = timezone.now()
    return _in_line(campaign.pk, now - STILL_IN_LINE, before or now)


@prepared.count
def _in_line(campaign: int, since: datetime, before: datetime) -> QuerySet[Participant]:
    return Participant.objects.filter(campaign=campaign, seen_at__gte=since, queued_at__lt=before)


def place_in_line(participant: Participant, bots: list[Bot]) -> Place | None:
    """None where they may come in."""
    campaign = participant.campaign
    ahead, inside = in_line(campaign, before=participant.queued_at), labels_of_those_at_work(campaign)
    places = capacity(campaign, bots)
    must_leave = len(inside) + ahead + 1 - places
    if must_leave > 0:
        return Place(ahead + 1, _seconds_until(must_leave, inside, places, expected_exchanges(campaign)))
    if campaign.rules.chats_at_once == "auto" and any(map(_is_behind, bots)):
        return Place(ahead + 1, SECONDS_FOR_AN_EXCHANGE)
    return None


def capacity(campaign: Campaign, bots: list[Bot]) -> int:
    """How many chats, dealt evenly, keep the busiest bot or worker at its comfortable share."""
    if campaign.rules.chats_at_once != "auto":
        return campaign.rules.chats_at_once
    replies_a_second = [bot.concurrency / _quiet_seconds(bot) for bot in bots]
    if local := [bot for bot in bots if bot.is_local]:
        alive = workers.living()
        hosts = {bot: workers.hosts_of(bot, Job.Kind.LIVE_REPLY, alive) for bot in local}
        for bot in local:
            work = sum(_quiet_seconds(other) / max(1, len(hosts[other])) for other in local if _meet(hosts, bot, other))
            replies_a_second.append(LOCAL_REPLIES_AT_ONCE / work)
    exchange = THINKING_SECONDS + max(map(_quiet_seconds, bots))
    return max(2, int(BUSY_SHARE * min(replies_a_second) * exchange * len(bots)))


def _meet(hosts: dict[Bot, list[Worker]], bot: Bot, other: Bot) -> bool:
    return bot == other or not set(hosts[bot]).isdisjoint(hosts[other])


def _quiet_seconds(bot: Bot) -> float:
    """The lower quartile, since the longer times include queueing."""
    times = sorted(bot.reply_seconds or [UNTIMED_SECONDS])
    return max(times[len(times) // 4], 0.01)


def _is_behind(bot: Bot) -> bool:
    """The estimate knows nothing of other campaigns, quick typists or outages. What is waiting now does."""
    now = timezone.now()
    ages = [(now - at).total_seconds() for (at,) in times_asked(bot.pk)]
    return len(ages) > bot.concurrency + 1 or statistics.median(ages or [0]) > 2 * _quiet_seconds(bot) + 3


def _seconds_until(leavers: int, inside: list[int], places: int, stay: float) -> int:
    """When that many people will have finished, if each place is filled again as it comes free."""
    left = sorted(max(1, stay - labels) for labels in inside)
    left += [stay] * min(leavers, places - len(left))  # those who are coming in just now
    rounds, place = divmod(leavers - 1, len(left))
    return round((left[place] + rounds * stay) * SECONDS_FOR_AN_EXCHANGE)
