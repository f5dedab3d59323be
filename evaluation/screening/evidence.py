"""What is known of one rater, and the plain figures that sum it up."""

import statistics
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

Answer = int  # 0 not sensible, 1 sensible only, 2 sensible and specific
SHORT = 20  # a shorter message is natural to repeat; in bytes, since a Chinese character says more than a letter


@dataclass(frozen=True, slots=True)
class Vote:
    answer: Answer
    others: tuple[int, int, int] = (0, 0, 0)  # how many other raters gave each answer on the item
    seconds: float | None = None


@dataclass(frozen=True, slots=True)
class Typed:
    text: str
    pasted: bool = False


@dataclass
class Evidence:
    """Each list is in the order of the task. A check is the right answer to "sensible", and the answer given."""

    checks: list[tuple[bool, bool]]
    votes: list[Vote]
    messages: list[Typed] = field(default_factory=list)
    seconds_on_pairs: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> list[float]:
        return [vote.seconds for vote in self.votes if vote.seconds is not None] + self.seconds_on_pairs


@dataclass(frozen=True)
class Figures:
    gold_right: int
    gold_total: int
    agreement: float | None  # the share of their pairs with another rater that agree on "sensible"
    compared: int  # votes on items that somebody else labelled too
    median_seconds: float | None
    same_answer_share: float | None  # the share of their votes that give their commonest answer
    pasted: int
    repeated: int  # messages, short ones aside, that say again what they had said before
    messages: int


def figures(evidence: Evidence) -> Figures:
    votes = evidence.votes
    pairs = sum(sum(vote.others) for vote in votes)
    agreeing = sum(sum(vote.others[1:]) if vote.answer else vote.others[0] for vote in votes)
    seconds = evidence.seconds
    long = [text for text in texts(evidence) if len(text) >= SHORT]
    return Figures(
        gold_right=sum(right == given for right, given in evidence.checks),
        gold_total=len(evidence.checks),
        agreement=agreeing / pairs if pairs else None,
        compared=sum(any(vote.others) for vote in votes),
        median_seconds=statistics.median(seconds) if seconds else None,
        same_answer_share=max(Counter(vote.answer for vote in votes).values()) / len(votes) if votes else None,
        pasted=sum(message.pasted for message in evidence.messages),
        repeated=len(long) - len(set(long)),
        messages=len(evidence.messages),
    )


def texts(evidence: Evidence) -> list[bytes]:
    """Their messages without case, spaces or punctuation."""
    return [
        "".join(each for each in message.text.casefold() if unicodedata.category(each)[0] not in "PZC").encode()
        for message in evidence.messages
    ]
