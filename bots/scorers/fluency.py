"""The perplexity of the bot's turns, each with its line's end, under one scorer model.

A turn is read without its context. With it, the best scores would go to bots that repeat what has been said.
"""

import math
from collections.abc import Sequence

from bots.scorers import causal
from bots.scorers.trees import Continuation
from evaluation.metrics.interface import Dialogue, Scored, Scorer

VERSION = "1"
OPENING = "Hi!"  # stands for the context, so that the model expects a line of a chat
CEILING = 1000.0  # a reply of one odd word can go far higher, and would then decide its bot's mean


class Fluency:
    def __init__(self, model: causal.CausalModel) -> None:
        self.name, self.version = model.name, f"{VERSION}.{causal.VERSION}+{model.revision}"
        self._model = model
        self._opening = model.speakers["user"] + model.line(OPENING) + model.speakers["assistant"]

    def score(self, dialogues: Sequence[Dialogue]) -> list[Scored]:
        asked = [[self._parts(each.messages[at]["content"]) for at in each.turns] for each in dialogues]
        loss = self._model.losses(part for turns in asked for parts in turns for part in parts)
        scores = []
        for turns in asked:
            losses = [math.fsum(loss[part] for part in parts) for parts in turns]
            tokens = [sum(len(part.tokens) for part in parts) for parts in turns]
            value = _perplexity(math.fsum(losses), sum(tokens))
            scores.append(Scored(value, list(map(_perplexity, losses, tokens)), {"loss": losses, "tokens": tokens}))
        return scores

    def _parts(self, text: str) -> list[Continuation]:
        """A turn that is too long for the window goes half a window at a time, each token scored once."""
        head, line = self._model.head, self._model.line(text)
        stride = self._model.window // 2
        room = self._model.window - stride - len(head)
        return [
            Continuation(head + (self._opening + line[:at])[-room:], line[at : at + stride])
            for at in range(0, len(line), stride)
        ]


def _perplexity(loss: float, tokens: int) -> float:
    return math.exp(loss / tokens) if loss / tokens < math.log(CEILING) else CEILING


def load(model: str | None) -> Scorer:
    return Fluency(causal.load(model))
