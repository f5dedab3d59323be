from django.db.models import Exists, OuterRef

from webapp.models import Assignment, Bot, Campaign, Conversation, Turn

Ending = Conversation.Ending


def labelled_turns(chat: Conversation) -> int:
    return chat.assignments.filter(status=Assignment.Status.LABELLED, item__position__isnull=False).count()


def was_written_in(conversation: str = "pk") -> Exists:
    """False for a chat that its participant left at the greeting, which says nothing about the bot."""
    return Exists(Turn.objects.filter(conversation=OuterRef(conversation), role="user"))


def live_bots(campaign: Campaign) -> list[Bot]:
    """All but those that came with imported labels."""
    return list(campaign.bots.exclude(spec=None))


def can_afford_a_chat(bot: Bot) -> bool:
    """Whether its replies stay within their limit even if this chat and every running one go to their maximum."""
    campaign = bot.campaign
    return bot.live_replies + (bot.running_chats + 1) * campaign.rules.bot_turns.max <= campaign.reply_limit
