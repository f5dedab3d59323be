"""DialoFlow behind the engine's interface. I' is computed once from the history, and held for the whole reply."""

import copy
from dataclasses import dataclass
from typing import Any

import torch
from transformers import DynamicCache

from bots.engine.attention import Part, Pass
from bots.engine.model import ReplyModel, normalised
from bots.engine.sources import Source
from bots.engine.vocabulary import Vocabulary
from bots.models.dialoflow import storage
from bots.models.dialoflow.layout import CONTEXT, FlowLayout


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
        self.transformer = self.network.backbone

    @torch.inference_mode()
    def begin(self, prompt: list[int]) -> tuple[list[int], History]:
        ids, cache = torch.tensor([prompt], device=self.device), DynamicCache()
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
            states.append(self.network.read(ids, cache))
        logits = self._logits(torch.cat(states, dim=1)[:, -last:], encoded.steering)
        return normalised(logits), cache if remember else None

    def opening(self, prompt: list[int]) -> tuple[list[int], torch.Tensor]:
        return prompt, self.network.markers.new_zeros(self.network.width)  # until the whole prompt is read

    def read(self, step: Pass) -> torch.Tensor:
        with step.current():
            states = self.network.read(step.ids, position_ids=step.positions, attention_mask=step.no_mask)[0]
        for part, own in zip(step.parts, states.split([len(part.tokens) for part in step.parts]), strict=True):
            if part.in_prompt:
                self._note_contexts(part, own)
        steering = torch.cat([part.encoded.expand(part.outputs, -1) for part in step.parts])
        return self._logits(states[step.wanted], steering)

    def _note_contexts(self, part: Part, states: torch.Tensor) -> None:
        for row, (at, token) in enumerate(zip(part.new_positions, part.tokens, strict=True)):
            if at == 0 or token == CONTEXT:
                part.notes[at] = states[row].clone()
        if part.ends_prompt:
            contexts = torch.stack(list(part.notes.values()))
            part.encoded = self.network.steer(self.network.flow(contexts[None])[0, -1] - contexts[-1])

    def _logits(self, states: torch.Tensor, steering: torch.Tensor) -> torch.Tensor:
        return self.transformer.get_output_embeddings()(states + steering)
