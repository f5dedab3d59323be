"""Automatic metrics: what they are given, and what is stored of them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q, QuerySet

from evaluation.metrics.interface import Dialogue
from evaluation.records import replies_in
from webapp.keys import key_of
from webapp.models import Campaign, Conversation, Metric, Turn
from webapp.models.conversations import SPOKEN

PAGE = 500
WAS_GENERATED = Q(extra__generation__has_any_keys=["seed", "recorded"])  # what an export keeps of a turn's status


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
    is_recorded = Q(Exists(turns), ~Exists(turns.exclude(status=Turn.Status.GIVEN)), participant=None)
    has_spoken = Q(~Q(ending=Conversation.Ending.FAILED) | Exists(turns.filter(WAS_GENERATED)))
    found = Conversation.objects.filter((is_recorded & has_spoken) | Exists(turns.filter(status=Turn.Status.GENERATED)))
    found = found.filter(bot__campaign=campaign, bot__is_recheck=False)
    return found.exclude(participant__isnull=False, ending=Conversation.Ending.NONE)


def _references(campaign: Campaign) -> dict[str, str]:
    """By context id, the reference replies that came with a static campaign's contexts."""
    file = campaign.data_files.filter(purpose="contexts").first()
    last = {row["id"]: row["messages"][-1] for row in file.conversations} if file else {}
    return {name: message["content"] for name, message in last.items() if message["role"] == "assistant"}


def has_references(campaign: Campaign) -> bool:
    return scorable(campaign).filter(extra__has_key="reference").exists() or bool(_references(campaign))


def all_dialogues(campaign: Campaign) -> list[Scorable]:
    ids, references = list(scorable(campaign).order_by("pk").values_list("pk", flat=True)), _references(campaign)
    return [each for start in range(0, len(ids), PAGE) for each in _dialogues(ids[start : start + PAGE], references)]


def _dialogues(conversation_ids: list[int], references: dict[str, str]) -> list[Scorable]:
    turns = Turn.objects.filter(conversation__in=conversation_ids, status__in=SPOKEN).exclude(role="system")
    spoken = defaultdict(list)
    fields = ("conversation", "position", "role", "text", "status", "item", "was_generated")
    turns = turns.annotate(was_generated=ExpressionWrapper(WAS_GENERATED, BooleanField()))
    for turn in turns.order_by("conversation", "position").values_list(*fields, named=True):
        spoken[turn.conversation].append(turn)
    found = []
    rows = Conversation.objects.filter(pk__in=conversation_ids).order_by("pk")
    for pk, bot_id, name, ending, extra in rows.values_list("pk", "bot", "name", "ending", "extra"):
        messages = [{"role": turn.role, "content": turn.text} for turn in spoken[pk]]
        if own := _own_turns(spoken[pk], messages, failed=ending == Conversation.Ending.FAILED):
            reference = (extra or {}).get("reference", references.get(name))
            dialogue = Dialogue(messages, own, str(bot_id), reference if isinstance(reference, str) else None)
            found.append(Scorable(pk, bot_id, dialogue, [spoken[pk][at].position for at in own]))
    return found


def _own_turns(turns: list[Any], messages: list[dict[str, str]], failed: bool) -> list[int]:
    """The assistant's turns in a static context are not the bot's."""
    generated = [at for at, turn in enumerate(turns) if turn.status == Turn.Status.GENERATED or turn.was_generated]
    if generated or failed:
        return generated
    if [at for at, turn in enumerate(turns) if turn.item] == [len(turns) - 1]:
        return [len(turns) - 1]
    return replies_in(messages) or [at for at, turn in enumerate(turns) if turn.role == "assistant"]


def not_yet_scored(conversation_ids: list[int], metric: Metric) -> list[Scorable]:
    keys = dict(metric.scores.filter(conversation__in=conversation_ids).values_list("conversation", "read"))
    return [each for each in _dialogues(conversation_ids, {}) if keys.get(each.conversation_id) != each.key]
