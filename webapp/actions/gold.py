"""Mixing in items with known answers. To a participant, one must look and behave just like a real item.

Callers hold the campaign's lock and save the participant.
"""

import math
import random
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from evaluation.records import Answers, Chat
from evaluation.screening import wanted_check
from webapp import prepared
from webapp.actions import holds
from webapp.actions.refusals import RefusedStepError
from webapp.checks import CheckItem
from webapp.keys import key_of
from webapp.models import Check, Item, Participant
from webapp.models.conversations import new_handle
from webapp.queries.chats import finished_chats, messages_of
from webapp.queries.checks import check_items
from webapp.queries.evidence import evidence_of
from webapp.queries.instructions import gold_slots
from webapp.queries.state import may_correct


def new_check(participant: Participant, kind: str, item: CheckItem, attempt: int = 0) -> Check:
    turns: list[dict[str, Any]] = [
        {"id": new_handle(), "role": each["role"], "text": each["content"]} for each in item["messages"]
    ]
    known = {"name": item["id"], "right": item["right"], "explanation": item["explanation"]}
    return Check(
        participant_id=participant.pk, kind=kind, attempt=attempt, turns=turns, handle=turns[-1]["id"], **known
    )


def deal_in_place_of(participant: Participant, real: Item) -> bool:
    """The slots divide a task evenly, and each falls somewhere in its stretch.

    A conversation is never interrupted, so the slots that would fall within it come before it.
    """
    slots, size = gold_slots(participant.campaign), participant.campaign.items_each
    if participant.check_slots >= slots:
        return False
    reach = participant.answered_items + (1 if real.rival_id else _open_items_in(real.conversation_id))
    while (slot := participant.check_slots) < slots:
        if reach <= int((slot + random.Random(_seed(participant) + slot).random()) * size / slots):
            break
        if _use_slot(participant, slots, real):
            return True
    return False


@prepared.count
def _open_items_in(conversation: int) -> QuerySet[Item]:
    return Item.objects.filter(conversation=conversation, free_slots__gt=0)


def deal_between_chats(participant: Participant) -> bool:
    """A reply of our own in a live chat would change the chat, so there they come after each one."""
    slots, chats = gold_slots(participant.campaign), participant.campaign.rules.conversations_per_participant
    due = min(slots, slots * finished_chats(participant.pk, 0) // chats) if slots and participant.chat_id else 0
    while participant.check_slots < due:
        if _use_slot(participant, slots, None):
            return True
    return False


def _seed(participant: Participant) -> int:
    return abs(key_of(participant.campaign.code_salt, participant.pk))


def _use_slot(participant: Participant, slots: int, real: Item | None) -> bool:
    right = wanted_check(evidence_of(participant), participant.check_slots, slots, _seed(participant))
    participant.check_slots += 1
    if right is None:
        return False
    seen = set(participant.checks.filter(kind=Check.Kind.GOLD).values_list("name", flat=True))
    items = check_items(participant.campaign, "gold")
    if participant.campaign.is_pairwise:
        items = [item for item in items if item["right"]["sensible"]]
    if not (unseen := [item for item in items if item["id"] not in seen]):
        return False
    if participant.campaign.is_pairwise:
        return _open_pair(participant, random.choice(unseen), items, on_the_left=right)
    like = _messages_shown(real) if real else []
    item = min(unseen, key=lambda item: (item["right"]["sensible"] != right, _misfit(item, like), random.random()))
    check = new_check(participant, Check.Kind.GOLD, _lengthened(item, like))
    check.borrows_from_id = real.conversation_id if real and len(like) > len(item["messages"]) else None
    _open(participant, check)
    return True


def _open_pair(participant: Participant, item: CheckItem, sensible: list[CheckItem], on_the_left: bool) -> bool:
    """A sensible reply beside another item's, which makes no sense here since no gold reply is vague."""
    if not (others := [each["messages"][-1] for each in sensible if each["messages"][-1] != item["messages"][-1]]):
        return False
    good = new_check(participant, Check.Kind.GOLD, item)
    poor = [*good.turns[:-1], good.turns[-1] | {"id": new_handle(), "text": random.choice(others)["content"]}]
    good.turns, good.beside = (good.turns, poor) if on_the_left else (poor, good.turns)
    good.right, good.handle = {"better": "left" if on_the_left else "right"}, new_handle()
    _open(participant, good)
    return True


def _open(participant: Participant, check: Check) -> None:
    check.shown_at = timezone.now()
    participant.open_check = prepared.insert(check)


def _messages_shown(item: Item) -> Chat:
    turns = messages_of(item.conversation_id)
    last = math.inf if item.position is None else item.position
    return [{"role": role, "content": text} for at, _, role, text in turns if role != "system" and at <= last]


def _misfit(item: CheckItem, like: Chat) -> tuple[bool, int]:
    spare = len(like) - len(item["messages"])
    return spare < 0, abs(spare)


def _lengthened(item: CheckItem, like: Chat) -> CheckItem:
    """A short item follows the start of the real one that it displaces, so that its length doesn't mark it."""
    return item | {"messages": [*like[: max(0, len(like) - len(item["messages"]))], *item["messages"]]}


def _close(participant: Participant, check: Check) -> None:
    """A real reply would be followed by its conversation's rating, so this one is too."""
    participant.open_check, campaign = None, participant.campaign
    has_room = participant.answered_items < campaign.rules.items_per_participant
    if check.kind == Check.Kind.GOLD and campaign.questions_about(None) and has_room and not campaign.is_interactive:
        same = {"participant_id": participant.pk, "name": check.name, "turns": check.turns}
        same["borrows_from_id"] = check.borrows_from_id
        _open(participant, Check(kind=Check.Kind.RATING, handle=check.turns[0]["id"], right={}, **same))


def answer(participant: Participant, check: Check, answers: Answers) -> None:
    if check.pk == participant.open_check_id:
        check.answers, check.seconds = answers, holds.seconds_since(check.shown_at)
        participant.last_check, participant.last_labelled = check, None
        participant.checks_answered += 1
        _close(participant, check)
    elif check.answers is None:
        raise RefusedStepError("skipped")
    elif check.answers == answers:
        return
    elif check.pk == participant.last_check_id and may_correct(participant):
        check.answers = answers
    else:
        raise RefusedStepError("only_last")
    prepared.save(check, "answers", "seconds")


def skip(participant: Participant, check: Check) -> None:
    if check.pk == participant.open_check_id:
        participant.check_slots -= check.kind == Check.Kind.GOLD  # or skipping would be a way out of them all
        _close(participant, check)
