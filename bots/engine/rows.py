"""Replies to one prompt that grow side by side, a token at a time."""

import copy
import time
from typing import Any, Self

import torch

from bots.engine.model import ReplyModel
from bots.interface import BotError


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def check(self) -> None:
        if time.monotonic() > self._end:
            raise BotError(f"The model gave no reply within {self.seconds:g} seconds.", retry=True)


class Rows:
    """Starts as one row, so the prompt is read once. `logprobs` [rows, vocabulary] is for each row's next token."""

    def __init__(self, model: ReplyModel, prompt: list[int], deadline: Deadline) -> None:
        self.model, self.deadline = model, deadline
        start, self._encoded = model.begin(prompt)
        self.prompt_length = len(prompt)
        self.room = model.window - len(start)  # tokens that a reply can still take
        self._ids = torch.tensor([start], device=model.device)  # [rows, length]
        self._cache: Any = None
        self._run(self._ids)

    def advance(self, parents: list[int], tokens: list[int]) -> None:
        """Row i becomes row `parents[i]` followed by `tokens[i]`. So rows can be copied or dropped."""
        device = self.model.device
        if parents != list(range(len(self._ids))):
            index = torch.tensor(parents, device=device)
            self._ids = self._ids[index]
            if self._cache is not None:
                self._cache.reorder_cache(index)
        new = torch.tensor(tokens, device=device)[:, None]
        self._ids = torch.cat([self._ids, new], dim=1)
        self._run(self._ids if self._cache is None else new)

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin._cache = copy.deepcopy(self._cache)
        return twin

    def _run(self, ids: torch.Tensor) -> None:
        self.deadline.check()
        logprobs, self._cache = self.model.forward(ids, self._encoded, self._cache)
        self.logprobs = logprobs[:, 0]
