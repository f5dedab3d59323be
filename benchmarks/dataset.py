"""Seeded static labels, which each tool gets in its own format."""

import json
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BOTS = {"ash": 0.55, "birch": 0.65, "cedar": 0.75, "elm": 0.85}  # name -> its share of good replies
VOTES = 5
ITEMS_PER_RATER = 50
WORDS = ("I", "you", "like", "think", "really", "about", "tennis", "music", "weekend", "coffee", "today", "never")


@dataclass(frozen=True)
class Vote:
    rater: str
    sensible: bool
    specific: bool


@dataclass(frozen=True)
class Reply:
    id: str
    bot: str
    context: str
    text: str
    votes: list[Vote]


def replies(labels: int, seed: int = 1) -> Iterator[Reply]:
    """Every bot answers every context, and raters overlap at random, as they do in a crowd."""
    rng = random.Random(seed)
    count = labels // VOTES
    queues = [rng.sample(range(count), count) for _ in range(VOTES)]
    names = list(BOTS)
    for number in range(count):
        bot = names[number % len(names)]
        if bot == names[0]:
            context = _sentence(rng, 20)
        chance = 0.9 if rng.random() < BOTS[bot] else 0.2
        votes = []
        for seat, queue in enumerate(queues):
            sensible = rng.random() < chance
            rater = f"r{seat}-{queue[number] // ITEMS_PER_RATER}"
            votes.append(Vote(rater, sensible, sensible and rng.random() < 0.7))
        yield Reply(f"i{number}", bot, context, _sentence(rng, 12), votes)


def _sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, k=words)) + "."


def write_lines(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    with path.open("w") as stream:
        stream.writelines(json.dumps(row) + "\n" for row in rows)
    return path
