"""A baseline: words per reply."""

from collections.abc import Sequence
from statistics import fmean

from evaluation.metrics import words
from evaluation.metrics.interface import Dialogue, Scored, Scorer


class Length:
    name, version = "turnmark", f"1+words{words.VERSION}"

    def score(self, dialogues: Sequence[Dialogue]) -> list[Scored]:
        each = ([float(len(reply)) for reply in words.replies(dialogue)] for dialogue in dialogues)
        return [Scored(fmean(lengths), [*lengths]) for lengths in each]


def load() -> Scorer:
    return Length()
