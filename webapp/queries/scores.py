"""Automatic metrics: what they are given, and what is stored of them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from evaluation.metrics.interface import Dialogue
from webapp.definition import replies_in
from webapp.keys import key_of
from webapp.models import Campaign, Conversation, Metric, Turn
from webapp.models.conversations import SPOKEN

PAGE = 500


@dataclass(frozen=True)
class Scorable:
    conversation_id: int
    bot_id: int
    dialogue: Dialogue
    positions: list[int]  # where the dialogue's turns are among the conversation's, system messages included

    @cached_property
    def key(self) -> int:
        return key_of(self.dialogue.messages, self.dialogue.turns)


def current_metrics(campaign: Campaign) -> dict[str, Metric]:
    """The version of each metric that was used last. Reports and exports never show another."""
    return dict(sorted({metric.name: metric for metric in campaign.metrics.order_by("used_at", "pk")}.items()))


def scorable(campaign: Campaign) -> QuerySet[Conversation]:
    """Conversations that have ended, and in which their bot has spoken."""
    turns = Turn.objects.filter(conversation=OuterRef("pk"), role="assistant")
    is_recorded = Q(participant=None) & Exists(turns) & ~Exists(turns.exclude(status=Turn.Status.GIVEN))
    found = Conversation.objects.filter(is_recorded | Exists(turns.filter(status=Turn.Status.GENERATED)))
    return found.filter(bot__campaign=campaign).exclude(participant__isnull=False, ending=Conversation.Ending.NONE)


def _references(campaign: Campaign) -> dict[str, str]:
    """By context id, the reference replies that came with a static campaign's contexts."""
    file = campaign.data_files.filter(purpose="contexts").first()
    last = {row["id"]: row["messages"][-1] for row in file.conversations} if file else {}
    return {name: message["content"] for name, message in last.items() if message["role"] == "assistant"}


def all_dialogues(campaign: Campaign) -> list[Scorable]:
    ids, references = list(scorable(campaign).order_by("pk").values_list("pk", flat=True)), _references(campaign)
    return [each for start in range(0, len(ids), PAGE) for each in _dialogues(ids[start : start + PAGE], references)]


def _dialogues(conversation_ids: list[int], references: dict[str, str]) -> list[Scorable]:
    turns = Turn.objects.filter(conversation__in=conversation_ids, status__in=SPOKEN).exclude(role="system")
    spoken = defaultdict(list)
    fields = ("conversation", "position", "role", "text", "status", "item")
    for turn in turns.order_by("conversation", "position").values_list(*fields, named=True):
        spoken[turn.conversation].append(turn)
    found = []
    rows = Conversation.objects.filter(pk__in=conversation_ids).order_by("pk")
    for pk, bot_id, name, extra in rows.values_list("pk", "bot", "name", "extra"):
        messages = [{"role": turn.role, "content": turn.text} for turn in spoken[pk]]
        if own := _own_turns(spoken[pk], messages):
            reference = (extra or {}).get("reference", references.get(name))
            dialogue = Dialogue(messages, own, str(bot_id), reference if isinstance(reference, str) else None)
            found.append(Scorable(pk, bot_id, dialogue, [spoken[pk][at].position for at in own]))
    return found


def _own_turns(turns: list[Any], messages: list[dict[str, str]]) -> list[int]:
    """A context's assistant turns are not the bot's, so where some turns are generated or labelled, only those are."""
    marked = [at for at, turn in enumerate(turns) if turn.status == Turn.Status.GENERATED or turn.item]
    return marked or replies_in(messages) or [at for at, turn in enumerate(turns) if turn.role == "assistant"]


def not_yet_scored(conversation_ids: list[int], metric: Metric) -> list[Scorable]:
    keys = dict(metric.scores.filter(conversation__in=conversation_ids).values_list("conversation", "read"))
    return [each for each in _dialogues(conversation_ids, {}) if keys.get(each.conversation_id) != each.key]
