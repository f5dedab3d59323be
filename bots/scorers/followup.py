"""FED's method (Mehri and Eskenazi 2020), with our own follow-ups: what might the user say after this turn?

A turn's score is the mean loss of the complaints minus that of the approvals, each in nats per token.
"""

import hashlib
import math
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean

from bots.interface import BotError
from bots.scorers import causal
from bots.scorers.trees import Continuation, Tokens
from evaluation.metrics.interface import Dialogue, Scored, Scorer

VERSION = "1"
# Every token here is paid for at every turn, except those that start several follow-ups.
APPROVALS = ("That's true.", "That's cool.", "I agree.")
COMPLAINTS = ("What?", "What do you mean?", "That makes no sense.")


class Followup:
    def __init__(self, model: causal.CausalModel) -> None:
        texts = hashlib.sha256(repr((APPROVALS, COMPLAINTS)).encode()).hexdigest()[:8]
        self.name, self.version = model.name, f"{VERSION}.{causal.VERSION}.{texts}+{model.revision}"
        self._model = model
        self._lines = {text: model.line(text) for text in APPROVALS + COMPLAINTS}
        longest = len(model.speakers["user"]) + max(map(len, self._lines.values()))
        self._room = model.window - len(model.head) - longest
        if self._room < longest:
            raise BotError(f"The model {model.name} reads only {model.window} tokens at once, too few for a dialogue.")

    def score(self, dialogues: Sequence[Dialogue]) -> list[Scored]:
        asked = [self.contexts(dialogue) for dialogue in dialogues]
        loss = self._model.losses(
            Continuation(context, line) for contexts in asked for context in contexts for line in self._lines.values()
        )

        def mean_loss(context: Tokens, texts: Sequence[str]) -> float:
            lines = (self._lines[text] for text in texts)
            return fmean(loss[Continuation(context, line)] / len(line) for line in lines)

        turns = [[mean_loss(each, COMPLAINTS) - mean_loss(each, APPROVALS) for each in contexts] for contexts in asked]
        return [Scored(fmean(values), [*values]) for values in turns]

    def contexts(self, dialogue: Dialogue) -> list[Tokens]:
        """For each bot turn, the transcript up to the user's next words, or as much of its end as the window keeps."""
        model = self._model
        lines = [model.speakers[message["role"]] + model.line(message["content"]) for message in dialogue.messages]
        transcript = tuple(token for line in lines for token in line)
        ends = list(accumulate(map(len, lines)))
        # The window moves in long steps, because turns share their work only while they share a start.
        stride = self._room * 3 // 4
        contexts = []
        for at in dialogue.turns:
            start = max(0, math.ceil((ends[at] - self._room) / stride)) * stride
            contexts.append(model.head + transcript[start : ends[at]] + model.speakers["user"])
        return contexts


def load(model: str | None) -> Scorer:
    return Followup(causal.load(model))
