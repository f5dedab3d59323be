"""Conversations and labels, as files hold them."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

Role = Literal["system", "user", "assistant"]
Source = Literal["person", "import", "simulation", "model"]
VoteRule = Literal["majority", "mean", "dawid_skene"]
Answers = dict[str, bool | int | float | str]
Chat = list[dict[str, str]]  # OpenAI-style messages: role and content only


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
class Conversation:
    messages: list[Message]
    id: str | None = None
    bot: str | None = None
    ratings: list[Label] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)  # other keys, such as "ending"
    line: int = field(default=0, compare=False)  # where it starts in its file, for error messages

    def chat(self) -> Chat:
        return [{"role": message.role, "content": message.content} for message in self.messages]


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
