"""FlowScore (Li et al. 2021): how closely each reply moves a dialogue as was predicted. Lower is better."""

from bots.engine import residents
from bots.engine.sources import Source
from bots.models.dialoflow import load_flow
from bots.scorers.flowscore import encoder
from bots.scorers.flowscore.default import DefaultFlow
from bots.scorers.flowscore.scorer import FlowScorer
from evaluation.metrics.interface import Scorer


def load(model: str | None = None) -> Scorer:
    """The scorer that ships in the package, or one that uses a trained DialoFlow."""
    if model is None:
        return residents.shared(_default, encoder.NAME, encoder.REVISION)
    return FlowScorer(load_flow(model))


def _default(source: Source) -> FlowScorer:
    return FlowScorer(DefaultFlow(source))
