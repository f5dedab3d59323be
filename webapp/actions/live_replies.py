"""A bot's side of a live chat."""

from datetime import datetime
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from bots import Reply
from webapp import events, prepared
from webapp.actions import holds, pacing
from webapp.actions.offering import new_item
from webapp.actions.static_replies import fill
from webapp.models import Bot, Conversation, Job, Participant, Turn
from webapp.models.participants import Ending
from webapp.queries.chats import labelled_turns
from webapp.queries.participants import participant_with_work


@prepared.rows
def _with_its_chat(turn: int) -> QuerySet[Turn]:
    return Turn.objects.filter(pk=turn).select_related("conversation")


def _turn_and_participant(job: Job) -> tuple[Turn, Participant]:
    [turn] = _with_its_chat(job.payload["turns"][0])
    participant = participant_with_work(job.payload["participant"])
    assert participant is not None
    return turn, participant


def store_reply(job: Job, replies: dict[int, Reply]) -> None:
    turn, participant = _turn_and_participant(job)
    if (chat := turn.conversation).worker != job.worker:
        chat.worker = job.worker
        prepared.save(chat, "worker")
    show(turn, participant, job.bot, replies[turn.pk], job.created_at)


def show(
    turn: Turn, participant: Participant, stale: Bot, reply: Reply, asked_at: datetime, pasted: bool = False
) -> None:
    """Store a reply, have it labelled, and set the time at which it appears."""
    fill(turn, reply, stale, pasted)
    turn.item = prepared.insert(new_item(turn.conversation, turn.position, raters=1))
    prepared.save(turn, "item")
    holds.take(participant, turn.item)
    prepared.save(participant, "latest")
    pacing.schedule(turn, stale.campaign)
    [bot] = _locked(stale.pk)  # last, since all of the bot's chats wait for it
    bot.campaign = stale.campaign
    pacing.note_reply_time(bot, asked_at)
    bot.failed_chats_in_a_row = 0
    prepared.save(bot, "reply_seconds", "replied_at", "failed_chats_in_a_row")


@prepared.rows
def _locked(bot: int) -> QuerySet[Bot]:
    return Bot.objects.filter(pk=bot).select_for_update(no_key=True)


def give_up(job: Job) -> None:
    turn, participant = _turn_and_participant(job)
    fail_chat(turn, turn.conversation, participant)
    participant.save()
    job.bot.failed_chats_in_a_row += 1
    job.bot.save(update_fields=["failed_chats_in_a_row"])


def fail_chat(pending: Turn, chat: Conversation, participant: Participant) -> None:
    """The participant is told, and gets their code. The caller saves them."""
    Turn.objects.filter(pk=pending.pk).update(status=Turn.Status.FAILED)
    if chat.responder_id and labelled_turns(chat.pk) >= participant.campaign.rules.bot_turns.min:
        holds.set_ending(chat, Conversation.Ending.FINISHED)  # either of two people may end a chat that is long enough
    else:
        holds.set_ending(chat, Conversation.Ending.FAILED)
    holds.order_scores_of(participant.campaign, chat)
    holds.let_go(participant, Ending.BOT_FAILED)
    transaction.on_commit(partial(events.state_changed, participant.pk))
