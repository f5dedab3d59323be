"""Comparing each dialogue's last bot turn with its reference reply, alone and pooled by bot."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from evaluation.metrics.interface import CorpusScores, Dialogue, Scored
from evaluation.metrics.words import Words, split
from evaluation.records import InputError

Pair = tuple[Words, Words]  # the bot's reply, and the reference


def compare(
    metric: str, dialogues: Sequence[Dialogue], one: Callable[[Pair], float], pooled: Callable[[list[Pair]], float]
) -> CorpusScores:
    scores = []
    bots: dict[str, list[Pair]] = defaultdict(list)
    for dialogue in dialogues:
        if reference := split(dialogue.reference or ""):
            pair = split(dialogue.messages[dialogue.turns[-1]]["content"]), reference
            bots[dialogue.bot].append(pair)
            value = one(pair)
            scores.append(Scored(value, [*(None for _ in dialogue.turns[:-1]), value]))
        else:
            scores.append(Scored(None))
    if not bots:
        raise InputError(
            f"{metric} compares a bot's reply with a person's, and none of these conversations has a reference reply."
        )
    return CorpusScores(scores, {bot: pooled(pairs) for bot, pairs in bots.items()})
