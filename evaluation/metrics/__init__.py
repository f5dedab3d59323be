"""Automatic metrics. Those that score one dialogue at a time are loaded by `bots.scorers`."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from evaluation.metrics import words
from evaluation.metrics.catalogue import CATALOGUE, MetricInfo
from evaluation.metrics.interface import CorpusScores, Dialogue
from evaluation.records import InputError

__all__ = ["CATALOGUE", "MetricInfo", "corpus_version", "score_corpus"]


def score_corpus(metric: str, dialogues: Sequence[Dialogue]) -> CorpusScores:
    """Score all of a campaign's dialogues, in order, or raise InputError."""
    return _module(metric).score(dialogues, *CATALOGUE[metric].arguments)


def corpus_version(metric: str) -> tuple[str, str]:
    """What does the scoring, and a version that changes whenever the numbers could."""
    module = _module(metric)
    return module.SCORER, f"{module.VERSION}+words{words.VERSION}"


def _module(metric: str) -> ModuleType:
    known = [name for name, info in CATALOGUE.items() if info.scope == "corpus"]
    if metric not in known:
        raise InputError(f"{metric} is not among the metrics of a whole corpus: {', '.join(known)}.")
    return import_module(f"{__name__}.{CATALOGUE[metric].module}")
