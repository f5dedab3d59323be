"""A participant's side of a live chat. Callers hold the campaign's lock and save the participant."""

import random
import secrets

from django.utils import timezone

from evaluation import records
from webapp.actions import holds
from webapp.actions.jobs import dispatch
from webapp.actions.storing import context_keys, offer, store
from webapp.actions.writing import ConflictError
from webapp.models import Assignment, Campaign, Conversation, Job, Participant, Turn
from webapp.queries.chats import bots_with_chat_counts, labelled_turns
from webapp.queries.state import Obstacle

GREETING = "Hi!"


def has_done_enough(participant: Participant) -> bool:
    finished = participant.chats.filter(ending=Conversation.Ending.FINISHED).count()
    return finished >= participant.campaign.rules.conversations_per_participant


def deal(participant: Participant) -> Obstacle | None:
    """Start a chat with the bot that has had the fewest, or say why not."""
    campaign = participant.campaign
    wanted = campaign.rules.conversations_per_bot
    # Skipped chats don't count as work, but without a bound one person could run a paid bot for ever.
    if sum(participant.dealt.values()) > 2 * campaign.rules.conversations_per_participant:
        return Obstacle.NOTHING_LEFT
    unfinished = [bot for bot in bots_with_chat_counts(campaign) if bot.finished < wanted]
    working = [bot for bot in unfinished if not bot.is_broken]
    free = [bot for bot in working if bot.finished + bot.running < wanted]
    if not free:
        return Obstacle.HELD if working else Obstacle.BROKEN if unfinished else Obstacle.FULL
    bot = min(free, key=lambda bot: (bot.started, participant.dealt.get(str(bot.pk), 0), random.random()))
    opening = records.Conversation([records.Message("assistant", GREETING)], f"chat-{secrets.token_hex(6)}", bot.name)
    chat = store(campaign, [opening])[0]
    chat.participant = participant
    chat.save(update_fields=["participant"])
    participant.chat = chat
    participant.dealt[str(bot.pk)] = participant.dealt.get(str(bot.pk), 0) + 1
    return None


def take_up_idle_chat(participant: Participant) -> None:
    """Someone who comes back goes on where they were, if the bot still has room for the chat."""
    chat, campaign = participant.chat, participant.campaign
    if chat is None:
        return
    latest = participant.latest
    if (
        latest
        and latest.item.position is None
        and latest.status == Assignment.Status.EXPIRED
        and not participant.ending
    ):
        holds.take_back(participant, latest)  # nobody else can rate their chat
        holds.extend(participant)
    if not chat.resumable:
        return
    bot = bots_with_chat_counts(campaign).get(pk=chat.bot_id)
    has_room = (
        chat.ending == Conversation.Ending.FINISHED or bot.finished + bot.running < campaign.rules.conversations_per_bot
    )
    if has_room and campaign.status != Campaign.Status.CLOSED:
        chat.ending = Conversation.Ending.NONE
        if latest and latest.conversation_id == chat.pk and latest.status == Assignment.Status.EXPIRED:
            holds.take_back(participant, latest)
        holds.extend(participant)
    chat.resumable = False
    chat.save(update_fields=["ending", "resumable"])


def add_message(participant: Participant, after: int | None, text: str) -> None:
    chat = participant.running_chat
    turns = list(chat.turns.defer("extra").order_by("position")) if chat else []
    if after is None and turns:
        after = turns[0].handle
    if _was_sent(participant, after, text):
        return
    if chat is None:
        raise ConflictError("This chat has ended. A chat that is left idle may go to someone else.")
    if turns[-1].status == Turn.Status.PENDING or participant.held:
        raise ConflictError("Wait for the reply, and label it, before you write again.")
    if after != turns[-1].handle:
        raise ConflictError("The chat has moved on since that turn.")
    if participant.campaign.status == Campaign.Status.CLOSED:
        return
    messages = [records.Message(turn.role, turn.text) for turn in turns]  # type: ignore[arg-type]
    *_, before_message, before_reply = context_keys([*messages, records.Message("user", text)])
    chat.turns.create(position=len(turns), role="user", text=text, context_key=before_message)
    reply = chat.turns.create(
        position=len(turns) + 1,
        role="assistant",
        status=Turn.Status.PENDING,
        context_key=before_reply,
        asked_at=timezone.now(),
    )
    participant.hold_until = None  # waiting for a bot is not being idle
    chat.bot.jobs.create(kind=Job.Kind.LIVE_REPLY, payload={"turns": [reply.pk]})
    dispatch(chat.bot, Job.Kind.LIVE_REPLY)


def _was_sent(participant: Participant, after: int | None, text: str) -> bool:
    theirs = Turn.objects.filter(conversation__participant=participant)
    before = theirs.filter(handle=after or 0).values_list("conversation", "position").first()
    return bool(
        before and theirs.filter(conversation=before[0], position=before[1] + 1, role="user", text=text).exists()
    )


def after_label(participant: Participant, assignment: Assignment) -> None:
    if not participant.campaign.is_interactive or assignment.item.position is None:
        return
    chat, turns = participant.running_chat, participant.campaign.rules.bot_turns
    if chat and chat.pk == assignment.conversation_id:
        if labelled_turns(chat) >= turns.max:
            end_and_ask(participant, chat)
    elif labelled_turns(assignment.conversation) >= turns.min:  # a late label can complete a chat that was given up
        holds.end_chat(participant, assignment.conversation)


def finish_chat(participant: Participant) -> None:
    chat = participant.running_chat
    if chat is None:
        return
    # The next chat begins at once, so a repeated call finds one in which nothing has been written.
    if chat.turns.count() == 1 and participant.chats.filter(ending=Conversation.Ending.FINISHED).exists():
        return
    minimum = participant.campaign.rules.bot_turns.min
    if participant.held or _awaits_reply(chat):
        raise ConflictError("Label the last reply before you end the chat.")
    if labelled_turns(chat) < minimum:
        raise ConflictError(f"A chat can be ended once {minimum} of its replies are labelled.")
    end_and_ask(participant, chat)


def end_and_ask(participant: Participant, chat: Conversation) -> None:
    """A chat that is left early is rated too, or only the chats that went well would be."""
    holds.end_chat(participant, chat)
    if participant.campaign.questions_about(None) and chat.items.exists():
        offer([(chat, None)], raters=1)
        holds.take(participant, chat.items.get(position=None))


def skip_chat(participant: Participant, handle: int) -> None:
    chat, held = participant.running_chat, participant.held
    if chat is None and held and held.handle == handle:
        holds.release(participant, Assignment.Status.SKIPPED)  # its rating
        return
    if chat is None or not chat.turns.filter(handle=handle).exists():
        if not Turn.objects.filter(conversation__participant=participant, handle=handle).exists():
            raise ConflictError("That turn is not one of yours.")
        return
    # Refused until the reply is shown, not just stored, or the answer would tell quick bots from slow ones.
    if _awaits_reply(chat):
        raise ConflictError("Wait for the reply before you leave the chat.")
    holds.release(participant, Assignment.Status.SKIPPED)
    end_and_ask(participant, chat)


def _awaits_reply(chat: Conversation) -> bool:
    return not chat.turns.defer("extra").latest("position").is_shown
