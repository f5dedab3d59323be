from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from webapp.models import Assignment, Campaign, Conversation, Turn

Ending = Conversation.Ending


def labelled_turns(chat: Conversation) -> int:
    return chat.assignments.filter(status=Assignment.Status.LABELLED, item__position__isnull=False).count()


def was_written_in(conversation: str = "pk") -> Exists:
    """False for a chat that its participant left at the greeting, which says nothing about the bot."""
    return Exists(Turn.objects.filter(conversation=OuterRef(conversation), role="user"))


def bots_with_chat_counts(campaign: Campaign) -> QuerySet[Any]:
    live = Q(conversations__participant__isnull=False)
    running = live & Q(conversations__ending=Ending.NONE)
    return campaign.bots.exclude(spec=None).annotate(
        running=Count("conversations", filter=running),
        finished=Count("conversations", filter=live & Q(conversations__ending=Ending.FINISHED)),
        started=Count("conversations", filter=running | (live & Q(was_written_in("conversations")))),
    )
