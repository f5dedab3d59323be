"""Choosing a static campaign's next item for a participant."""

import random

from django.db.models import Exists, OuterRef, Q, QuerySet

from webapp.actions import holds
from webapp.models import Assignment, Item, Job, Participant
from webapp.models.jobs import UNFINISHED
from webapp.models.labels import TURNS_THEN_WHOLE
from webapp.queries.state import Obstacle

# Drawing from the front of the queue completes replies early; drawing at random within it mixes who rates with whom.
WINDOW = 100


def has_done_enough(participant: Participant) -> bool:
    return participant.labels >= participant.campaign.items_each


def deal(participant: Participant) -> Obstacle | None:
    """Give them an item to hold, or say why not."""
    expired = participant.assignments.filter(status=Assignment.Status.EXPIRED, item__free_slots__gt=0).first()
    if expired and holds.take_back(participant, expired):
        return None
    item = _next_in_chat(participant) or _from_least_seen_bot(participant)
    if item is None:
        return _obstacle(participant)
    holds.take(participant, item)
    participant.dealt[str(item.bot_id)] = participant.dealt.get(str(item.bot_id), 0) + 1
    return None


def _open_items() -> QuerySet[Item]:
    return Item.objects.filter(free_slots__gt=0)


def _seen(participant: Participant) -> QuerySet[Assignment]:
    return participant.assignments.filter(conversation=OuterRef("conversation"))


def _next_in_chat(participant: Participant) -> Item | None:
    """A recorded chat is gone through forwards and once, so that nobody labels a turn knowing what followed it."""
    latest = participant.latest
    if latest is None or latest.status == Assignment.Status.EXPIRED or latest.item.position is None:
        return None
    later = _open_items().filter(
        Q(position__gt=latest.item.position) | Q(position=None), conversation=latest.conversation_id
    )
    return later.order_by(TURNS_THEN_WHOLE).first()


def _from_least_seen_bot(participant: Participant) -> Item | None:
    bot_ids = list(participant.campaign.bots.values_list("pk", flat=True))
    for bot_id in sorted(bot_ids, key=lambda pk: (participant.dealt.get(str(pk), 0), random.random())):
        unseen = _open_items().filter(~Exists(_seen(participant)), bot=bot_id).order_by("rank", TURNS_THEN_WHOLE)
        first_turns: dict[int, tuple[int, int | None]] = {}
        for pk, conversation_id, position in unseen.values_list("pk", "conversation", "position")[:WINDOW]:
            first_turns.setdefault(conversation_id, (pk, position))
        if first_turns:
            conversation_id, (pk, position) = random.choice(list(first_turns.items()))
            return Item(pk=pk, conversation_id=conversation_id, position=position, bot_id=bot_id)
    return None


def _obstacle(participant: Participant) -> Obstacle:
    campaign = participant.campaign
    jobs = Job.objects.filter(bot__in=campaign.bots.all(), kind=Job.Kind.STATIC_REPLIES)
    if jobs.filter(status__in=UNFINISHED).exists():
        return Obstacle.GENERATING
    passed = _seen(participant).exclude(status=Assignment.Status.EXPIRED)
    if Assignment.objects.filter(
        ~Exists(passed), status=Assignment.Status.HELD, participant__campaign=campaign
    ).exists():
        return Obstacle.HELD
    if _open_items().filter(bot__campaign=campaign).exists():
        return Obstacle.NOTHING_LEFT
    return Obstacle.BROKEN if jobs.exists() else Obstacle.FULL
