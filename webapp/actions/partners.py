"""Live chats in which one participant answers another, as a human bot. Callers hold the campaign's lock.

Only the one who answers ever waits to be paired, or is told anything. To the other, it is a chat like any other.
"""

from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.utils import timezone

from bots import Reply
from webapp import events
from webapp.actions import holds, live_replies
from webapp.actions.refusals import RefusedStepError
from webapp.models import Bot, Conversation, Participant, Turn
from webapp.models.participants import Ending
from webapp.queries.chats import turns_of
from webapp.queries.participants import with_work
from webapp.queries.state import Obstacle

STILL_THERE = timedelta(seconds=15)


def is_waiting(participant: Participant) -> bool:
    return participant.waits_until is not None and participant.waits_until > timezone.now()


def waiting_for(participant: Participant) -> Participant | None:
    """Someone who was told to wait for a partner would know who is speaking, so they get none."""
    if is_waiting(participant):
        return None
    now, others = timezone.now(), participant.campaign.participants.exclude(pk=participant.pk)
    return others.filter(ending="", waits_until__gt=now, seen_at__gt=now - STILL_THERE).order_by("waits_until").first()


def wait(participant: Participant, human: Bot) -> Obstacle:
    now = timezone.now()
    participant.waits_until = participant.waits_until or now + human.longest_human_wait
    if now - participant.seen_at > STILL_THERE / 3:
        participant.seen_at = now
    return Obstacle.PARTNER


def pair(responder: Participant, chat: Conversation, human: Bot) -> None:
    responder.answering, responder.waits_until = chat, None
    responder.dealt[str(human.pk)] = responder.dealt.get(str(human.pk), 0) + 1
    responder.save(update_fields=["answering", "waits_until", "dealt"])
    _give_time(responder, human)


def _give_time(responder: Participant, human: Bot, start: datetime | None = None) -> None:
    """Their hold bounds both their own silence and their partner's."""
    responder.hold_until = (start or timezone.now()) + human.longest_human_wait
    responder.save(update_fields=["hold_until"])
    transaction.on_commit(partial(events.state_changed, responder.pk))


def pass_on(participant: Participant, chat: Conversation, pending: Turn, human: Bot) -> None:
    if responder := Participant.objects.filter(pk=chat.responder_id or 0, answering=chat, ending="").first():
        _give_time(responder, human)
    else:
        live_replies.fail_chat(pending, chat, participant)


def reply(responder: Participant, after: int | None, text: str, pasted: bool) -> None:
    chat = responder.answered_chat
    turns = turns_of(chat.pk) if chat else []
    if not (chat and turns[-1].status == Turn.Status.PENDING and turns[-2].handle == after):
        raise RefusedStepError("moved_on" if chat else "chat_ended")
    turn, human = turns[-1], responder.campaign.bots.get(pk=chat.bot_id)
    turn.conversation = chat
    partner = with_work().get(pk=chat.participant_id or 0)
    live_replies.show(turn, partner, human, Reply(text), turn.asked_at or timezone.now(), pasted)
    if responder.excluded:
        holds.void_replies_of(responder)
    responder.written += 1
    _give_time(responder, human, turn.show_at)


def break_off(responder: Participant) -> bool:
    """They answer no more. Returns whether their partner was waiting for them, who is told as of a bot that failed."""
    chat, responder.answering = responder.answered_chat, None
    if chat is None or (pending := turns_of(chat.pk)[-1]).status != Turn.Status.PENDING:
        return False
    partner = with_work().get(pk=chat.participant_id or 0)
    live_replies.fail_chat(pending, chat, partner)
    partner.save()
    return True


def time_out(responder: Participant) -> None:
    was_their_turn = break_off(responder)
    holds.let_go(responder, Ending.LEFT_EARLY if was_their_turn else Ending.NO_PARTNER)
    responder.save()


def was_left(responder: Participant) -> bool:
    """Whether the chat that they answered in ended before its minimum. Either way, they are through with it."""
    chat, responder.answering = responder.answering, None
    return chat is not None and chat.ending != Conversation.Ending.FINISHED
