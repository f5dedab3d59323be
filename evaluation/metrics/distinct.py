"""distinct-n: different n-grams / all n-grams, over a bot's replies or over those of one dialogue."""

from collections.abc import Sequence

from evaluation.metrics import ngrams
from evaluation.metrics.interface import CorpusScores, Dialogue, Scored

SCORER, VERSION = "turnmark", "1"


def score(dialogues: Sequence[Dialogue], n: int) -> CorpusScores:
    each = (ngrams.of_dialogue(dialogue, n) for dialogue in dialogues)
    return CorpusScores(
        [Scored(len(counts) / counts.total() if counts else None) for counts in each],
        {bot: len(counts) / counts.total() for bot, counts in ngrams.of_bots(dialogues, n).items() if counts},
    )
