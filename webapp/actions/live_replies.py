"""A bot's side of a live chat."""

from functools import partial

from django.db import transaction

from bots import Reply
from webapp import events
from webapp.actions import holds, pacing
from webapp.actions.static_replies import fill
from webapp.actions.storing import offer
from webapp.models import Conversation, Job, Participant, Turn
from webapp.queries.participants import with_work


def _turn_and_participant(job: Job) -> tuple[Turn, Participant]:
    turn = Turn.objects.select_related("conversation").get(pk=job.payload["turns"][0])
    return turn, with_work().get(chats=turn.conversation_id)


def store_reply(job: Job, replies: dict[int, Reply]) -> None:
    turn, participant = _turn_and_participant(job)
    fill(turn, replies[turn.pk], job.bot)
    offer([(turn.conversation, turn.position)], raters=1)
    holds.take(participant, turn.conversation.items.get(position=turn.position))
    participant.save()
    if turn.conversation.worker != job.worker:
        Conversation.objects.filter(pk=turn.conversation_id).update(worker=job.worker)
    pacing.note_reply_time(job.bot, job.created_at)
    job.bot.failed_chats_in_a_row = 0
    job.bot.save(update_fields=["reply_seconds", "failed_chats_in_a_row"])
    pacing.schedule(turn, job.bot.campaign)


def give_up(job: Job) -> None:
    """The participant is told, and gets their code."""
    turn, participant = _turn_and_participant(job)
    Turn.objects.filter(pk=turn.pk).update(status=Turn.Status.FAILED)
    holds.set_ending(turn.conversation, Conversation.Ending.FAILED)
    holds.order_scores_of(job.bot.campaign, turn.conversation)
    holds.let_go(participant, Participant.Ending.BOT_FAILED)
    participant.save()
    job.bot.failed_chats_in_a_row += 1
    job.bot.save(update_fields=["failed_chats_in_a_row"])
    transaction.on_commit(partial(events.state_changed, participant.pk))
