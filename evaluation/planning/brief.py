"""What a plan is asked for, and the designs that it weighs."""

import math
from dataclasses import dataclass

from evaluation.intervals import ALPHA
from evaluation.planning import Protocol, Scale
from evaluation.planning.model import ONE_VOTE, PAPER, Crowd, Voting
from evaluation.screening import MOST_CHECKS

SCALES: dict[Scale, Voting] = {"majority": PAPER, "mean": ONE_VOTE}


@dataclass(frozen=True)
class Pace:
    """One person's task. Times are in seconds."""

    start: float  # reading, and any lesson and test
    item: float
    exchange: float
    items_for_a_gold_slot: float  # infinite where there is no gold

    def gold(self, items: float) -> float:
        """The usual person gets a gold item in about half of the slots."""
        return min(MOST_CHECKS, items // self.items_for_a_gold_slot) / 2


@dataclass(frozen=True)
class Brief:
    difference: float  # like the baseline, a share on the scale
    baseline: float  # the weaker bot's SSA
    scale: Scale
    protocol: Protocol
    crowd: Crowd
    pace: Pace
    power: float = 0.8
    bots: int = 2
    pool: int | None = None  # the most people that can be had
    available: int | None = None  # the most contexts or recorded chats that a bot has
    mean_raters: int = 2
    items_per_participant: int = 50
    conversations_per_participant: int = 3
    turns: float = 10.5
    cents_an_hour: int = 900
    fee: float = 0

    @property
    def alpha(self) -> float:
        """Holm's strictest step, so that the power holds wherever the other bots lie."""
        return ALPHA / math.comb(self.bots, 2)


@dataclass(frozen=True)
class Design:
    key: str
    title: str
    protocol: Protocol
    voting: Voting
    settles: bool = False
    stops_early: bool = False


def designs(brief: Brief) -> list[Design]:
    """Live chats answer another question than static labels do, so a static plan lists them only to compare."""
    chats = [
        Design("chats", "Live chats", "chat", ONE_VOTE),
        Design("chats-early", "Live chats, stop early", "chat", ONE_VOTE, stops_early=True),
    ]
    if (protocol := brief.protocol) == "chat":
        return chats
    few, mean = Voting("mean", brief.mean_raters), f"Mean vote of {brief.mean_raters}"
    return [
        Design("paper", "Majority of 5, as in the paper", protocol, PAPER),
        Design("settled", "Majority of 5, stop when settled", protocol, PAPER, settles=True),
        Design("settled-early", "Majority of 5, settled, stop early", protocol, PAPER, settles=True, stops_early=True),
        Design("mean", mean, protocol, few),
        Design("mean-early", f"{mean}, stop early", protocol, few, stops_early=True),
        *chats,
    ]
