"""A human bot's replies to fixed contexts. Callers hold the campaign's lock and save the participant."""

from bots import Reply
from webapp.actions import holds
from webapp.actions.offering import offer_answered
from webapp.actions.refusals import RefusedStepError
from webapp.actions.static_replies import fill
from webapp.models import Assignment, Conversation, Item, Participant, Turn


def write(participant: Participant, after: int | None, text: str, pasted: bool) -> None:
    theirs = participant.assignments.filter(handle=after or 0, item__task=Item.Task.WRITE)
    asked = held if (held := participant.held) and held.handle == after else theirs.first()
    if asked is None or asked.item.task != Item.Task.WRITE:
        raise RefusedStepError("no_chats")
    turn = Turn.objects.select_related("conversation__bot").get(
        conversation=asked.conversation_id, position=asked.item.position or 0
    )
    if asked.status == Assignment.Status.WRITTEN:
        if turn.text != text:
            raise RefusedStepError("moved_on")
        return
    holds.hand_in(participant, asked, Assignment.Status.WRITTEN)
    row = turn.conversation
    fill(turn, Reply(text), row.bot, pasted)
    row.responder = participant
    row.save(update_fields=["responder"])
    participant.written += 1
    participant.last_labelled = participant.last_check = None
    offer_answered(participant.campaign, [row.name])
    if participant.excluded:
        holds.void_replies_of(participant)


def take_back(written: list[Conversation]) -> None:
    """The replies go, with all that was said about them, and someone else is asked."""
    items = Item.objects.filter(conversation__in=written)
    items.exclude(task=Item.Task.WRITE).delete()
    holds.add_slots(list(items.values_list("pk", flat=True)), 1)
    replies = Turn.objects.filter(conversation__in=written, status=Turn.Status.GENERATED)
    replies.update(status=Turn.Status.PENDING, text="", extra=None)
    for row in written:
        row.scores.all().delete()
        row.responder = None
        row.save(update_fields=["responder"])
