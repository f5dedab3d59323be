from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from webapp import prepared
from webapp.models import Assignment, Bot, Campaign, Conversation, Job, Turn
from webapp.models.jobs import UNFINISHED

Ending = Conversation.Ending


@prepared.count
def labelled_turns(chat: int) -> QuerySet[Assignment]:
    labelled = Assignment.objects.filter(conversation=chat, status=Assignment.Status.LABELLED)
    return labelled.filter(item__position__isnull=False)


def chats_of(participant: int) -> QuerySet[Conversation]:
    """All that hold their words, on either side."""
    return Conversation.objects.filter(Q(participant=participant) | Q(responder=participant))


@prepared.count
def finished_chats(participant: int, besides: int) -> QuerySet[Conversation]:
    return chats_of(participant).filter(ending=Ending.FINISHED).exclude(pk=besides)


@prepared.rows
def turns_of(conversation: int) -> QuerySet[Turn]:
    return Turn.objects.filter(conversation=conversation).defer("extra").order_by("position")


@prepared.rows
def messages_of(conversation: int) -> QuerySet[Turn, tuple[int, int, str, str]]:
    """Each turn's position, handle, role and text."""
    turns = Turn.objects.filter(conversation=conversation).order_by("position")
    return turns.values_list("position", "handle", "role", "text")


def was_written_in() -> Exists:
    """False for a chat that its participant left at the greeting, which says nothing about the bot."""
    return Exists(Turn.objects.filter(conversation=OuterRef("pk"), role="user"))


def live_bots(campaign: Campaign) -> list[Bot]:
    """All but those that came with imported labels."""
    bots = _bots_with_specs(campaign.pk)
    for bot in bots:
        bot.campaign = campaign
    return bots


@prepared.rows
def _bots_with_specs(campaign: int) -> QuerySet[Bot]:
    return Bot.objects.filter(campaign=campaign, spec__isnull=False)


def can_afford_a_chat(bot: Bot) -> bool:
    """Whether its replies stay within their limit even if this chat and every running one go to their maximum."""
    campaign = bot.campaign
    return bot.live_replies + (bot.running_chats + 1) * campaign.rules.bot_turns.max <= campaign.reply_limit


@prepared.rows
def times_asked(bot: int) -> QuerySet[Job, tuple[datetime]]:
    """Of the replies that people are waiting for."""
    return Job.objects.filter(bot=bot, kind=Job.Kind.LIVE_REPLY, status__in=UNFINISHED).values_list("created_at")
