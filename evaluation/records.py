"""Conversations and labels, as files hold them."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Role = Literal["system", "user", "assistant"]
Source = Literal["person", "import", "simulation", "model"]
VoteRule = Literal["majority", "mean", "dawid_skene"]
Answers = dict[str, bool | int | float | str]
Chat = list[dict[str, str]]  # OpenAI-style messages: role and content only

OUTCOMES = {"win": 1, "tie": 0.5, "loss": 0}  # for a conversation, against its rival
SIDES: dict[str, float] = {"left": 1, "right": 0}  # where that conversation was shown
PAIR_ANSWERS: dict[str, dict[str, float]] = {"outcome": OUTCOMES, "side": SIDES}
_OPPOSITES = {"win": "loss", "loss": "win", "tie": "tie", "left": "right", "right": "left"}

TOO_LATE = "given after its bot's last look"  # the rule by which an export excludes such a label


class InputError(ValueError):
    """Bad input. The message names the cause and is fit to show to the person who sent it."""


@dataclass(slots=True)
class Label:
    """One rater's answers about one turn or, as a rating, about one whole conversation."""

    rater: str | None
    answers: Answers
    source: Source = "import"
    seconds: float | None = None
    instructions: str | None = None  # the version that the rater saw
    excluded: str | None = None  # the rule by which it does not count


@dataclass(slots=True)
class Message:
    role: Role
    content: str
    labels: list[Label] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)  # other keys, such as "generation" or "knowledge"


@dataclass(slots=True)
class Comparison:
    """Labels on a conversation set beside another bot's. They answer `outcome`, and `side` if that is known."""

    rival: "Conversation"  # only its bot, its id and its messages' texts
    labels: list[Label]


@dataclass(slots=True)
class Conversation:
    messages: list[Message]
    id: str | None = None
    bot: str | None = None
    ratings: list[Label] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)  # other keys, such as "ending"
    line: int = field(default=0, compare=False)  # where it starts in its file, for error messages
    comparisons: list[Comparison] = field(default_factory=list)  # a pair is under only one of its two
    stage: int | None = field(default=None, compare=False)  # in the order of work; of files, only a dataset has it

    def chat(self) -> Chat:
        return [{"role": message.role, "content": message.content} for message in self.messages]

    def all_labels(self) -> list[Label]:
        return [*self._own_labels(), *(label for pair in self.comparisons for label in pair.labels)]

    def questions(self) -> set[str]:
        """Those that its labels answer, apart from a pair's outcome and side."""
        of_pairs = {name for pair in self.comparisons for label in pair.labels for name in label.answers}
        return {name for label in self._own_labels() for name in label.answers} | of_pairs.difference(PAIR_ANSWERS)

    def _own_labels(self) -> list[Label]:
        return [*self.ratings, *(label for message in self.messages for label in message.labels)]

    def bare(self) -> "Conversation":
        """As a rival."""
        return Conversation([Message(each.role, each.content) for each in self.messages], self.id, self.bot)


def for_the_rival(label: Label) -> Label:
    """A label on a pair, from the other side."""
    turned = {name: _OPPOSITES[str(label.answers[name])] for name in PAIR_ANSWERS if name in label.answers}
    return replace(label, answers=label.answers | turned)


def gated(answers: Answers) -> Answers:
    """A reply that is not sensible is not specific, whatever the rater said."""
    if "specific" in answers and answers.get("sensible") is False:
        return {**answers, "specific": False}
    return answers


def storable(text: str) -> str:
    """Replace what databases and UTF-8 files refuse, a NUL or half a surrogate pair, with U+FFFD."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


def as_number(answer: object) -> float | None:
    """An answer's value, if it is a number or is written like one."""
    try:
        number = float(answer)  # type: ignore[arg-type]
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def replies_in(chat: Chat) -> list[int]:
    """The positions of the assistant's messages. One that opens the chat is a greeting, and replies to nothing."""
    spoken = [position for position, message in enumerate(chat) if message["role"] != "system"]
    return [position for position in spoken[1:] if chat[position]["role"] == "assistant"]
