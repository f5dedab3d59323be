"""DialoFlow behind the engine's interface. I' is computed once from the history, and held for the whole reply."""

import copy
import threading
from dataclasses import dataclass
from typing import Any

import torch
from transformers import DynamicCache

from bots.engine.model import ReplyModel, normalised
from bots.engine.sources import Source
from bots.engine.vocabulary import Vocabulary
from bots.models.dialoflow import storage
from bots.models.dialoflow.layout import FlowLayout


@dataclass(frozen=True)
class History:
    prompt: list[int]
    states: torch.Tensor  # [1, prompt, width]
    cache: Any
    steering: torch.Tensor  # P I' [width]


class DialoFlowModel(ReplyModel):
    layout: FlowLayout

    def __init__(self, source: Source) -> None:
        self.network, tokenizer = storage.load(source)
        self.revision, self.precision = source.revision, "float32"
        self.device, self.window = self.network.device, self.network.window
        self.vocabulary = Vocabulary(tokenizer)
        self.layout = FlowLayout(self.vocabulary)
        self.running = threading.Lock()  # some position encodings change their buffers as they run

    @torch.inference_mode()
    def begin(self, prompt: list[int]) -> tuple[list[int], History]:
        ids, cache = torch.tensor([prompt], device=self.device), DynamicCache()
        with self.running:
            states = self.network.read(ids, cache)
        _, predicted = self.network.influences(ids, states)
        return prompt, History(prompt, states, cache, self.network.steer(predicted[0, -1]))

    @torch.inference_mode()
    def forward(
        self, ids: torch.Tensor, encoded: History, cache: Any = None, last: int = 1, remember: bool = True
    ) -> tuple[torch.Tensor, Any]:
        states = []
        read = len(encoded.prompt)
        if cache is None and ids[:, :read].tolist() == [encoded.prompt]:  # `begin` has read this much already
            states, cache, ids = [encoded.states], copy.deepcopy(encoded.cache), ids[:, read:]
        if ids.shape[1]:
            with self.running:
                states.append(self.network.read(ids, cache))
        logits = (torch.cat(states, dim=1)[:, -last:] + encoded.steering) @ self.network.output_embeddings().T
        return normalised(logits), cache if remember else None
