"""Entropy-4 (Zhang et al. 2018): -sum p ln p, over the shares p of the 4-grams in a bot's replies."""

import math
from collections import Counter
from collections.abc import Sequence

from evaluation.metrics import ngrams
from evaluation.metrics.interface import CorpusScores, Dialogue, Scored
from evaluation.metrics.words import Words

SCORER, VERSION = "turnmark", "1"


def score(dialogues: Sequence[Dialogue]) -> CorpusScores:
    bots = {bot: _entropy(counts) for bot, counts in ngrams.of_bots(dialogues, 4).items()}
    # One dialogue seldom repeats a 4-gram, so its entropy would only be the logarithm of its length.
    return CorpusScores([Scored(None) for _ in dialogues], bots)


def _entropy(counts: Counter[Words]) -> float:
    total = counts.total()
    return math.fsum(count / total * math.log(total / count) for count in counts.values())
