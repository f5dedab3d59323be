"""What an automatic metric is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from evaluation.records import Chat


@dataclass(frozen=True, slots=True)
class Dialogue:
    messages: Chat  # without system messages
    turns: list[int]  # the positions of the bot's own replies, in order; never empty
    bot: str = ""
    reference: str | None = None  # a person's reply in place of the last turn


@dataclass(frozen=True, slots=True)
class Scored:
    value: float | None  # finite, or None where the metric doesn't apply
    turns: list[float | None] = field(default_factory=list)  # one for each of the dialogue's turns, or none at all
    detail: dict[str, Any] = field(default_factory=dict)  # JSON, for the conversation's page


class Scorer(Protocol):
    """A metric that needs only the dialogue itself. A bot's figure is the mean over its dialogues."""

    name: str  # what does the scoring, such as a model's name
    version: str  # changes whenever the numbers could

    def score(self, dialogues: Sequence[Dialogue]) -> list[Scored]: ...


@dataclass(frozen=True)
class CorpusScores:
    """From a metric that needs all of a campaign's dialogues at once."""

    dialogues: list[Scored]
    bots: dict[str, float] = field(default_factory=dict)  # where a bot's figure is not the mean over its dialogues
