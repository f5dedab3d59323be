"""A participant's side of a live chat. Callers hold the campaign's lock and save the participant."""

import random
import secrets

from django.db.models import F, Q
from django.utils import timezone

from evaluation import records
from webapp import prepared
from webapp.actions import holds, partners
from webapp.actions.jobs import dispatch
from webapp.actions.offering import offer
from webapp.actions.refusals import RefusedStepError
from webapp.actions.storing import context_keys, store
from webapp.models import Assignment, Bot, Campaign, Conversation, Job, Participant, Turn
from webapp.queries import workers
from webapp.queries.chats import can_afford_a_chat, chats_of, finished_chats, labelled_turns, live_bots, turns_of
from webapp.queries.door import STILL_IN_LINE, Place, place_in_line
from webapp.queries.state import Obstacle
from webapp.queries.wording import greeting_of
from webapp.stages import STAGES


def has_done_enough(participant: Participant) -> bool:
    return finished_chats(participant.pk, 0) >= participant.campaign.rules.conversations_per_participant


def lack_of_work(participant: Participant) -> Obstacle | None:
    free = _free_bots(participant)
    return free if isinstance(free, Obstacle) else None


def _free_bots(participant: Participant) -> list[Bot] | Obstacle:
    campaign = participant.campaign
    wanted = campaign.rules.conversations_per_bot
    # Skipped chats don't count as work, but without a bound one person could use up a bot's replies.
    if sum(participant.dealt.values()) > 2 * campaign.rules.conversations_per_participant:
        return Obstacle.NOTHING_LEFT
    unfinished = [bot for bot in live_bots(campaign) if bot.finished_chats < wanted and not bot.rests_since]
    if not (working := _working(unfinished)):
        return Obstacle.BROKEN if unfinished else Obstacle.FULL
    if not (free := [bot for bot in working if _has_room(bot)]):
        return Obstacle.HELD if any(bot.running_chats for bot in working) else Obstacle.SPENT
    return free


def deal(participant: Participant) -> Obstacle | Place | None:
    """Start a chat with the bot that has had the fewest, or say why not."""
    if isinstance(free := _free_bots(participant), Obstacle):
        return free
    is_inside = participant.dealt or participant.waits_until
    if not is_inside and (obstacle := _pass_the_door(participant, free)):
        return obstacle
    human = next((bot for bot in free if bot.is_human), None)
    if human and (responder := partners.waiting_for(participant)):
        partners.pair(responder, _start_chat(participant, human, responder), human)
        return None
    if participant.waits_until:  # nobody waits in vain twice
        if human and partners.is_waiting(participant):
            return partners.wait(participant, human)
        if not (free := [bot for bot in free if not bot.is_human]):
            return Obstacle.NO_PARTNER
    bot = min(free, key=lambda bot: (bot.started_chats, participant.dealt.get(str(bot.pk), 0), random.random()))
    if bot.is_human:
        return partners.wait(participant, bot)
    _start_chat(participant, bot)
    return None


def _start_chat(participant: Participant, bot: Bot, responder: Participant | None = None) -> Conversation:
    campaign = participant.campaign
    Bot.objects.filter(pk=bot.pk).update(running_chats=F("running_chats") + 1)
    greeting = records.Message("assistant", greeting_of(campaign.pk, participant.wording))
    chat = store(campaign, [records.Conversation([greeting], f"chat-{secrets.token_hex(6)}", bot.name)])[0]
    past = STAGES * (bot.finished_chats + bot.running_chats) // campaign.rules.conversations_per_bot
    chat.participant, chat.responder = participant, responder
    chat.stage = min(STAGES, 1 + max(past, campaign.looks_taken))
    chat.save(update_fields=["participant", "responder", "stage"])
    participant.chat = chat
    participant.waits_until = None if partners.is_waiting(participant) else participant.waits_until
    participant.dealt[str(bot.pk)] = participant.dealt.get(str(bot.pk), 0) + 1
    return chat


def _working(bots: list[Bot]) -> list[Bot]:
    """With no worker at all, as in a restart, chats still begin. The door shuts if their replies stay away."""
    sound, alive = [bot for bot in bots if not bot.is_broken], workers.living()
    served = [bot for bot in sound if not bot.is_human and workers.hosts_of(bot, Job.Kind.LIVE_REPLY, alive)]
    return [bot for bot in sound if bot.is_human or bot in served or not served]


def _has_room(bot: Bot) -> bool:
    is_wanted = bot.finished_chats + bot.running_chats < bot.campaign.rules.conversations_per_bot
    return is_wanted and can_afford_a_chat(bot)


def _pass_the_door(newcomer: Participant, bots: list[Bot]) -> Obstacle | Place | None:
    now, rules = timezone.now(), newcomer.campaign.rules
    if (place := place_in_line(newcomer, bots)) is None:
        newcomer.queued_at = None
        return None
    newcomer.queued_at = newcomer.queued_at or now
    if now - newcomer.seen_at > STILL_IN_LINE / 3:
        newcomer.seen_at = now
    # Nobody should wait, unpaid, for chats that those ahead of them will take.
    left = sum(rules.conversations_per_bot - bot.finished_chats - bot.running_chats for bot in bots)
    return place if (place.number - 1) * rules.conversations_per_participant < left else Obstacle.HELD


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
    bot = campaign.bots.get(pk=chat.bot_id)
    has_room = can_afford_a_chat(bot) if chat.ending == Conversation.Ending.FINISHED else _has_room(bot)
    goes_on = has_room and campaign.status != Campaign.Status.CLOSED
    holds.set_ending(chat, Conversation.Ending.NONE if goes_on else chat.ending)
    if goes_on:
        if latest and latest.conversation_id == chat.pk and latest.status == Assignment.Status.EXPIRED:
            holds.take_back(participant, latest)
        holds.extend(participant)


def add_message(participant: Participant, after: int | None, text: str, pasted: bool) -> None:
    chat = participant.running_chat
    turns = turns_of(chat.pk) if chat else []
    if after is None and turns:
        after = turns[0].handle
    if not (turns and after == turns[-1].handle) and _was_sent(participant, after, text):
        return
    if participant.answering_id:
        partners.reply(participant, after, text, pasted)
        return
    if chat is None:
        raise RefusedStepError("chat_ended")
    if turns[-1].status == Turn.Status.PENDING or participant.held:
        raise RefusedStepError("wait_and_label")
    if after != turns[-1].handle:
        raise RefusedStepError("moved_on")
    if participant.campaign.status == Campaign.Status.CLOSED:
        return
    messages = [records.Message(turn.role, turn.text) for turn in turns]  # type: ignore[arg-type]
    *_, before_message, before_reply = context_keys([*messages, records.Message("user", text)])
    place, now = len(turns), timezone.now()
    message = Turn(conversation_id=chat.pk, position=place, role="user", text=text, context_key=before_message)
    message.extra = {"pasted": True} if pasted else None
    prepared.insert(message)
    reply = Turn(conversation_id=chat.pk, position=place + 1, role="assistant", context_key=before_reply)
    reply.status, reply.asked_at = Turn.Status.PENDING, now
    prepared.insert(reply)
    participant.hold_until = None  # waiting for a bot is not being idle
    bot = next(bot for bot in live_bots(participant.campaign) if bot.pk == chat.bot_id)
    _count_reply(bot.pk)  # which locks the bot's row
    if bot.is_human:
        partners.pass_on(participant, chat, reply, bot)
        return
    payload = {"turns": [reply.pk], "participant": participant.pk}
    prepared.insert(Job(bot_id=bot.pk, kind=Job.Kind.LIVE_REPLY, payload=payload, worker=chat.worker, created_at=now))
    dispatch(bot, Job.Kind.LIVE_REPLY)


@prepared.update
def _count_reply(bot: int) -> prepared.Change:
    return Bot.objects.filter(pk=bot), {"live_replies": F("live_replies") + 1}


def _was_sent(participant: Participant, after: int | None, text: str) -> bool:
    theirs = Turn.objects.filter(conversation__in=chats_of(participant.pk))
    before = theirs.filter(handle=after or 0).values_list("conversation", "position").first()
    own = theirs.filter(Q(conversation__participant=participant, role="user") | Q(conversation__responder=participant))
    return bool(before and own.filter(conversation=before[0], position=before[1] + 1, text=text).exists())


def after_label(participant: Participant, assignment: Assignment) -> None:
    if not participant.campaign.is_interactive or assignment.item.position is None:
        return
    chat, turns = participant.running_chat, participant.campaign.rules.bot_turns
    if chat and chat.pk == assignment.conversation_id:
        if labelled_turns(chat.pk) >= turns.max:
            end_and_ask(participant, chat)
    elif labelled_turns(assignment.conversation_id) >= turns.min:  # a late label can complete a chat that was given up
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
        raise RefusedStepError("label_first")
    if labelled_turns(chat.pk) < minimum:
        raise RefusedStepError("too_short", min=minimum)
    end_and_ask(participant, chat)


def end_and_ask(participant: Participant, chat: Conversation) -> None:
    """A chat that is left early is rated too, or only the chats that went well would be."""
    holds.end_chat(participant, chat)
    if participant.campaign.questions_about(None) and chat.items.exists():
        offer([(chat, None)], raters=1)
        if chat.responder and chat.responder.excluded:
            holds.void_replies_of(chat.responder)
        holds.take(participant, chat.items.get(position=None))


def skip_chat(participant: Participant, handle: int) -> None:
    chat, held = participant.running_chat, participant.held
    if chat is None and held and held.handle == handle:
        holds.release(participant, Assignment.Status.SKIPPED)  # its rating
        return
    if chat is None or not chat.turns.filter(handle=handle).exists():
        if not Turn.objects.filter(conversation__participant=participant, handle=handle).exists():
            raise RefusedStepError("not_yours")
        return
    # Refused until the reply is shown, not just stored, or the answer would tell quick bots from slow ones.
    if _awaits_reply(chat):
        raise RefusedStepError("wait_to_leave")
    holds.release(participant, Assignment.Status.SKIPPED)
    end_and_ask(participant, chat)


def break_off(participant: Participant) -> None:
    """They are going at once. A reply that they have not seen is dropped, whether or not it has come."""
    partners.break_off(participant)
    if (chat := participant.running_chat) is None:
        return
    if _awaits_reply(chat):
        Job.objects.filter(bot=chat.bot_id, kind=Job.Kind.LIVE_REPLY, payload__participant=participant.pk).delete()
        unseen = turns_of(chat.pk)[-1]
        if participant.held:
            participant.latest = None
        chat.items.filter(position=unseen.position).delete()
        unseen.delete()
    holds.end_chat(participant, chat)


def _awaits_reply(chat: Conversation) -> bool:
    return not turns_of(chat.pk)[-1].is_shown
