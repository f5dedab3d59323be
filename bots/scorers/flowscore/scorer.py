"""From any model's influences to scores: the one path that the default and a trained DialoFlow share."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import torch
from torch import Tensor

from bots.engine.failures import explained
from bots.interface import BotError
from bots.scorers.flowscore.formula import closeness, flow_score
from bots.scorers.flowscore.projection import flattened
from evaluation.metrics.interface import Dialogue, Scored
from evaluation.records import Chat

METHOD = 2  # raise it with any change to this package's code that could move a score


class Flow(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...

    def influences(self, chats: Sequence[Chat]) -> Iterable[tuple[Tensor, Tensor]]:
        """For each chat, in order, the actual and the predicted influence of every message: [messages, width]."""


class FlowScorer:
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.name = flow.name
        self.version = f"{METHOD}-{flow.version}"

    @torch.inference_mode()
    def score(self, dialogues: Sequence[Dialogue]) -> list[Scored]:
        with explained(f"The model {self.name} failed"):
            influences = self.flow.influences([dialogue.messages for dialogue in dialogues])
            return [
                self._scored(dialogue.turns, actual.cpu(), predicted.cpu())
                for dialogue, (actual, predicted) in zip(dialogues, influences, strict=True)
            ]

    def _scored(self, turns: list[int], actual: Tensor, predicted: Tensor) -> Scored:
        if not (actual.isfinite().all() and predicted.isfinite().all()):
            raise BotError(f"The model {self.name} gives numbers that are not finite.")
        p = closeness(actual[turns], predicted[turns])  # [turns]
        return Scored(float(flow_score(p)), flow_score(p[:, None]).tolist(), flattened(actual, predicted))
