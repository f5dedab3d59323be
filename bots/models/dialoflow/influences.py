"""The actual and predicted influence of every message, which FlowScore compares."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from bots import processor
from bots.engine import residents
from bots.engine.failures import explained
from bots.engine.preparing import Prepared
from bots.interface import BotError
from bots.models.dialoflow.replying import DialoFlowModel
from bots.models.dialoflow.windows import Window, padded, windows
from evaluation.records import Chat

CHATS_AT_ONCE = 64  # enough to find windows of like length, and few enough that memory stays flat
TOKENS_A_PASS = {"cpu": 1024, "cuda": 16_384}


class FlowReader:
    def __init__(self, name: str) -> None:
        self.model = residents.shared(Prepared(DialoFlowModel), name)
        self.name, self.version = name, self.model.revision

    def influences(self, chats: Sequence[Chat]) -> Iterator[tuple[Tensor, Tensor]]:
        """For each chat in order, I and I' [messages, width], in float32 on the CPU."""
        for start in range(0, len(chats), CHATS_AT_ONCE):
            with explained(f"The model {self.name} failed"):
                results = self._together(chats[start : start + CHATS_AT_ONCE])
            yield from results

    @torch.no_grad()
    def _together(self, chats: Sequence[Chat]) -> list[tuple[Tensor, Tensor]]:
        model = self.model
        cut = [list(windows(model.layout.utterances(chat), model.window)) for chat in chats]
        read = iter(self._read([window for group in cut for window in group]))
        results = []
        for chat, group in zip(chats, cut, strict=True):
            actual, predicted = torch.zeros(2, len(chat), model.network.width, dtype=torch.float32)
            # A message that was read in parts has their whole influence, and the prediction from before the first.
            begun = -1
            for window in group:
                for message, moved, expected in zip(window.messages, *next(read), strict=True):
                    actual[message] += moved
                    if message > begun:
                        predicted[message], begun = expected, message
            if not (actual + predicted).isfinite().all():
                raise BotError(f"The output of the model {self.name} is not a number. Its weights may be damaged.")
            results.append((actual, predicted))
        return results

    def _read(self, all_windows: list[Window]) -> list[tuple[Tensor, Tensor]]:
        """I and I' [new utterances, width] for each window, from batches of like length."""
        model = self.model
        waiting = sorted(range(len(all_windows)), key=lambda at: -len(all_windows[at]))
        results = {}
        while waiting:
            rows = max(1, TOKENS_A_PASS[model.device.type] // len(all_windows[waiting[0]]))
            batch, waiting = waiting[:rows], waiting[rows:]
            ids = padded([all_windows[at] for at in batch], model.device)
            with processor.turn():
                states = model.network.read(ids)
            actual, predicted = (part.cpu() for part in model.network.influences(ids, states))
            for row, at in enumerate(batch):
                window = all_windows[at]
                new = slice(window.known, window.known + len(window.messages))
                results[at] = actual[row, new], predicted[row, new]
        return [results[at] for at in range(len(all_windows))]


def load_flow(name: str) -> FlowReader:
    """A trained DialoFlow, by folder or hub name. It shares its weights with any bot of the same model."""
    return FlowReader(name)
