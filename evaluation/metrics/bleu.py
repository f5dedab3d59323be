"""BLEU-4 from sacrebleu, from 0 to 100, on our own words."""

from collections.abc import Sequence

import sacrebleu

from evaluation.metrics.interface import CorpusScores, Dialogue
from evaluation.metrics.overlap import Pair, compare

SCORER, VERSION = "sacrebleu", f"1+{sacrebleu.__version__}"


def score(dialogues: Sequence[Dialogue]) -> CorpusScores:
    return compare("bleu", dialogues, _one, _pooled)


def _one(pair: Pair) -> float:
    """Leaves out the orders that the reply is too short for, or every reply under four words would score 0."""
    reply, reference = map(" ".join, pair)
    return sacrebleu.BLEU(tokenize="none", effective_order=True).sentence_score(reply, [reference]).score


def _pooled(pairs: list[Pair]) -> float:
    replies, references = ([" ".join(words) for words in side] for side in zip(*pairs, strict=True))
    return sacrebleu.BLEU(tokenize="none").corpus_score(replies, [references]).score
