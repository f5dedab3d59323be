"""Scores of single dialogues, most of which need a model. Each metric's libraries are imported on first use."""

from importlib import import_module

from bots.importing import imported
from bots.interface import BotError
from bots.scorers import judge
from evaluation.metrics.catalogue import CATALOGUE, JUDGE
from evaluation.metrics.interface import Scorer


def load(metric: str, model: str | None = None) -> Scorer:
    """A scorer that threads may share, with `model` or the metric's default. Weights load once in a process."""
    known = [name for name, info in CATALOGUE.items() if info.scope == "dialogue"]
    if metric not in known:
        raise BotError(f"{metric} is not among the metrics of single dialogues: {', '.join(known)}.")
    info = CATALOGUE[metric]
    if metric == JUDGE:
        if not model:
            raise BotError("The metric judge has no model of its own. Name one.")
        return judge.load(model)
    if model and not info.takes_model:
        raise BotError(f"The metric {metric} takes no model.")
    name = f"{__name__}.{info.module}"
    return imported(name).load(model or None) if info.takes_model else import_module(name).load()
