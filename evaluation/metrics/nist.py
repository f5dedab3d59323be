"""NIST-5 (Doddington 2002) from nltk, on our own words."""

from collections.abc import Sequence

import nltk
from nltk.translate.nist_score import corpus_nist

from evaluation.metrics.interface import CorpusScores, Dialogue
from evaluation.metrics.overlap import Pair, compare

SCORER, VERSION = "nltk", f"1+{nltk.__version__}"
ORDERS = 5


def score(dialogues: Sequence[Dialogue]) -> CorpusScores:
    return compare("nist", dialogues, lambda pair: _pooled([pair]), _pooled)


def _pooled(pairs: list[Pair]) -> float:
    replies = [reply for reply, _ in pairs]
    # nltk divides by zero at an order that no reply is long enough for. Such an order adds nothing to the sum.
    orders = min(ORDERS, max(map(len, replies)))
    return float(corpus_nist([[reference] for _, reference in pairs], replies, orders)) if orders else 0.0
