"""Holding an item for a participant, and freeing it. Callers hold the campaign's lock and save the participant."""

import random
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from webapp import prepared
from webapp.actions.refusals import RefusedStepError
from webapp.actions.scoring import order_as_they_end
from webapp.models import Assignment, Bot, Campaign, Conversation, Item, Label, Participant, Turn
from webapp.models.conversations import new_handle
from webapp.models.participants import Ending
from webapp.queries.chats import labelled_turns
from webapp.queries.endings import code_for
from webapp.queries.instructions import share_done

WRITER_EXCLUDED = "the writer of the reply was excluded"


@prepared.update
def take_slot(item: int) -> prepared.Change:
    return Item.objects.filter(pk=item, free_slots__gt=0), {"free_slots": F("free_slots") - 1}


def add_slots(items: Iterable[int], more: int) -> None:
    Item.objects.filter(pk__in=items).update(free_slots=F("free_slots") + more)


def seconds_since(shown_at: datetime | None) -> float | None:
    return round(max(0, (timezone.now() - shown_at).total_seconds()), 3) if shown_at else None


@prepared.rows
def _handle_at(conversation: int, position: int) -> QuerySet[Turn, tuple[int]]:
    return Turn.objects.filter(conversation=conversation, position=position).values_list("handle")


def take(participant: Participant, item: Item) -> None:
    if not take_slot(item.pk):
        raise RuntimeError("An item was dealt beyond its raters.")
    hand_over(participant, item)


def _handle_for(item: Item) -> int:
    """A whole conversation is asked about by its first turn's id, which is never a reply."""
    if item.rival_id:
        return new_handle()
    [(handle,)] = _handle_at(item.conversation_id, (item.position or 0) - (item.task == Item.Task.WRITE))
    return handle


def hand_over(participant: Participant, item: Item) -> None:
    held = Assignment(
        participant_id=participant.pk,
        item=item,
        conversation_id=item.conversation_id,
        handle=_handle_for(item),
        flipped=item.rival_id is not None and random.random() < 0.5,
        status=Assignment.Status.HELD,
        shown_at=timezone.now(),
    )
    participant.latest = prepared.insert(held)


def take_back(participant: Participant, assignment: Assignment) -> bool:
    """Hold an expired item again, if nobody else has taken its place."""
    if not take_slot(assignment.item_id):
        return False
    assignment.status, assignment.shown_at = Assignment.Status.HELD, timezone.now()
    assignment.save(update_fields=["status", "shown_at"])
    participant.latest = assignment
    return True


def hand_in(participant: Participant, assignment: Assignment, status: str) -> None:
    """Work on an expired item is taken too, if its place is still free."""
    if assignment.status == Assignment.Status.SKIPPED:
        raise RefusedStepError("skipped")
    if assignment.status == Assignment.Status.EXPIRED and not take_slot(assignment.item_id):
        raise RefusedStepError("given_away")
    assignment.status = status
    prepared.save(assignment, "status")
    if participant.hold_until:  # only work renews it, or a repeated call could keep a place for ever
        extend(participant)


def void_replies_of(writer: Participant) -> None:
    """Labels on what an excluded person wrote don't count either. Undoes that for one who counts again."""
    items = Item.objects.filter(conversation__responder=writer).exclude(task=Item.Task.WRITE)
    before, after = (None, WRITER_EXCLUDED) if writer.excluded else (WRITER_EXCLUDED, None)
    items.update(void=after)
    Label.objects.filter(item__in=items, excluded=before).update(excluded=after)


def release(participant: Participant, status: str) -> None:
    if held := participant.held:
        add_slots([held.item_id], 1)
        held.status = status
        held.save(update_fields=["status"])


def extend(participant: Participant) -> None:
    participant.hold_until = timezone.now() + timedelta(minutes=participant.campaign.rules.hold_minutes)


def let_go(participant: Participant, ending: str) -> None:
    release(participant, Assignment.Status.EXPIRED)
    participant.ending, participant.ended_at = ending, timezone.now()
    participant.hold_until = participant.queued_at = participant.open_check = None
    participant.share = 1 if ending == Ending.FINISHED else share_done(participant)
    participant.code = code_for(participant.campaign, ending)


def end_chat(participant: Participant, chat: Conversation, resumable: bool = False) -> None:
    """A chat that reached its minimum is finished, however it ended."""
    if labelled_turns(chat.pk) >= participant.campaign.rules.bot_turns.min:
        ending = Conversation.Ending.FINISHED
    elif participant.campaign.status == Campaign.Status.CLOSED:
        ending = Conversation.Ending.CLOSED
    else:
        ending = Conversation.Ending.ABANDONED
    set_ending(chat, ending, resumable)
    order_scores_of(participant.campaign, chat)


def set_ending(chat: Conversation, ending: str, resumable: bool = False) -> None:
    """The one place where a live chat's ending changes, because its bot's counts must follow."""
    before, after = _counted_in(chat, chat.ending), _counted_in(chat, ending)
    if before != after:
        changes = {count: F(count) + change for count, change in ((before, -1), (after, 1)) if count}
        Bot.objects.filter(pk=chat.bot_id).update(**changes)
    chat.ending, chat.resumable = ending, resumable
    chat.save(update_fields=["ending", "resumable"])


def count_chats(chats: Iterable[Conversation], change: int) -> None:
    """Take chats out of their bots' counts, or put them back."""
    for chat in chats:
        if count := _counted_in(chat, chat.ending):
            Bot.objects.filter(pk=chat.bot_id).update(**{count: F(count) + change})


def _counted_in(chat: Conversation, ending: str) -> str | None:
    if ending == Conversation.Ending.NONE:
        return "running_chats"
    if ending == Conversation.Ending.FINISHED:  # an excluded person's chat is wanted again, from someone else
        people = Participant.objects.filter(pk__in=[chat.participant_id or 0, chat.responder_id or 0])
        is_excluded = people.filter(excluded__isnull=False).exists()
        return None if is_excluded else "finished_chats"
    return "dropped_chats" if chat.turns.filter(role="user").exists() else None


def order_scores_of(campaign: Campaign, chat: Conversation) -> None:
    if chat.turns.filter(status=Turn.Status.GENERATED).exists():
        order_as_they_end(campaign, [(chat.bot_id, chat.pk)])
