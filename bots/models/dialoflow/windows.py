"""Cutting a dialogue into overlapping windows, such that each of its tokens is new in exactly one."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch.nn.utils.rnn import pad_sequence

from bots.models.dialoflow.layout import FRAME, PADDING


@dataclass(slots=True)
class Window:
    ids: Sequence[int]
    known: int  # how many utterances at its start repeat the window before, as context
    messages: list[int]  # for each of the other utterances, the message that it is, or is a part of

    def __len__(self) -> int:
        return len(self.ids)


def windows(utterances: list[list[int]], size: int) -> Iterator[Window]:
    """A message that overruns its window and is longer than half of one is read as several utterances."""
    held: list[list[int]] = []
    messages: list[int] = []
    length = 0
    for number, whole in enumerate(utterances):
        for part in [whole] if length + len(whole) <= size else _parts(whole, size // 2):
            if length + len(part) > size:
                yield _window(held, messages)
                held, messages = _latest(held, size // 2), []
                length = sum(map(len, held))
            held.append(part)
            messages.append(number)
            length += len(part)
    if messages:
        yield _window(held, messages)


def padded(batch: Sequence[Window], device: torch.device) -> torch.Tensor:
    """Ids [rows, length]. Padding comes last, where a causal model needs no mask for it."""
    rows = [torch.tensor(window.ids) for window in batch]
    return pad_sequence(rows, batch_first=True, padding_value=PADDING).to(device)


def _window(held: list[list[int]], messages: list[int]) -> Window:
    ids = array("i", [id for utterance in held for id in utterance])  # a corpus of lists is nine times as large
    return Window(ids, len(held) - len(messages), messages)


def _parts(utterance: list[int], size: int) -> list[list[int]]:
    speaker, *text, end, context = utterance
    room = size - FRAME
    return [[speaker, *text[at : at + room], end, context] for at in range(0, max(1, len(text)), room)]


def _latest(held: list[list[int]], room: int) -> list[list[int]]:
    """The last utterances that fit, or else the end of the very last."""
    kept: list[list[int]] = []
    for utterance in reversed(held):
        if len(utterance) > room:
            return kept or [[utterance[0], *utterance[1 - room :]]]
        kept.insert(0, utterance)
        room -= len(utterance)
    return kept
