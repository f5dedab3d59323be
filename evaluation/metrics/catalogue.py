"""Every automatic metric. Its module is imported on first use, so that listing the metrics costs nothing."""

from dataclasses import dataclass
from typing import Literal

JUDGE = "judge"
MODEL_LABELLED = "judge (model-labelled)"


@dataclass(frozen=True, slots=True)
class MetricInfo:
    description: str
    better: Literal["higher", "lower"] | None
    scope: Literal["dialogue", "corpus"]  # whether it needs one dialogue, or all of a campaign's at once
    module: str  # in bots.scorers for "dialogue", and in this package for "corpus"
    takes_model: bool = False
    trained_kind: str | None = None  # it has no default model, and needs one of this kind that `train` made
    is_baseline: bool = False
    arguments: tuple[int, ...] = ()  # for the module's `score`, where one module serves several corpus metrics


def marked(metric: str) -> str:
    """The name that people see and files hold, so that a model's answers never pass for people's."""
    return MODEL_LABELLED if metric == JUDGE else metric


CATALOGUE: dict[str, MetricInfo] = {
    "flowscore": MetricInfo(
        "How far replies move a dialogue from its predicted course.", "lower", "dialogue", "flowscore", takes_model=True
    ),
    "followup": MetricInfo(
        "How much likelier approval is than a complaint after a reply.",
        "higher",
        "dialogue",
        "followup",
        takes_model=True,
    ),
    "fluency": MetricInfo(
        "The replies' perplexity under one scorer model.", "lower", "dialogue", "fluency", takes_model=True
    ),
    "coherence": MetricInfo(
        "How likely a trained BERT-SL finds it that each reply belongs there.",
        "higher",
        "dialogue",
        "coherence",
        takes_model=True,
        trained_kind="bert-sl",
    ),
    JUDGE: MetricInfo("A model's answers to SSA's two questions.", "higher", "dialogue", "judge"),
    "niwf": MetricInfo("How rare each reply's rarest word is.", "higher", "corpus", "niwf"),
    "distinct_1": MetricInfo("Different words, as a share of all.", "higher", "corpus", "distinct", arguments=(1,)),
    "distinct_2": MetricInfo(
        "Different word pairs, as a share of all.", "higher", "corpus", "distinct", arguments=(2,)
    ),
    "entropy": MetricInfo("How evenly a bot's replies spread over runs of four words.", "higher", "corpus", "entropy"),
    "bleu": MetricInfo("Overlap with people's replies to the same contexts.", "higher", "corpus", "bleu"),
    "nist": MetricInfo("Overlap with people's replies, where rare words count for more.", "higher", "corpus", "nist"),
    "length": MetricInfo("Words per reply.", None, "dialogue", "length", is_baseline=True),
    "turns": MetricInfo("Bot turns per conversation.", None, "dialogue", "turns", is_baseline=True),
}
