"""A baseline: how many turns the bot took."""

from collections.abc import Sequence

from evaluation.metrics.interface import Dialogue, Scored, Scorer


class Turns:
    name, version = "turnmark", "1"

    def score(self, dialogues: Sequence[Dialogue]) -> list[Scored]:
        return [Scored(float(len(dialogue.turns))) for dialogue in dialogues]


def load() -> Scorer:
    return Turns()
