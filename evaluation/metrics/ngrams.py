"""Counting runs of words. No run crosses from one reply to the next."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from evaluation.metrics.interface import Dialogue
from evaluation.metrics.words import Words, replies


def of_dialogue(dialogue: Dialogue, n: int) -> Counter[Words]:
    return Counter(reply[at : at + n] for reply in replies(dialogue) for at in range(len(reply) - n + 1))


def of_bots(dialogues: Sequence[Dialogue], n: int) -> dict[str, Counter[Words]]:
    counts: dict[str, Counter[Words]] = defaultdict(Counter)
    for dialogue in dialogues:
        counts[dialogue.bot].update(of_dialogue(dialogue, n))
    return counts
