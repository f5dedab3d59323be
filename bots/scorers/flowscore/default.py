"""The flow that ships in the package: a frozen encoder, and a small module on top of it."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import safetensors.torch
from torch import Tensor

from bots.engine.sources import Source
from bots.scorers.flowscore.encoder import Encoder
from bots.scorers.flowscore.module import FlowModule
from evaluation.records import Chat

WEIGHTS = Path(__file__).with_name("flow.safetensors")
MESSAGES_AT_ONCE = 4096  # bounds memory, however many chats are given


class DefaultFlow:
    name = "turnmark-flow-minilm"

    def __init__(self, source: Source, weights: Path = WEIGHTS) -> None:
        stored = weights.read_bytes()
        self.version = hashlib.sha256(source.revision.encode() + stored).hexdigest()[:16]
        self.encoder = Encoder(source)
        self.module = FlowModule(self.encoder.width).eval().requires_grad_(False)
        self.module.load_state_dict(safetensors.torch.load(stored))

    def influences(self, chats: Sequence[Chat]) -> Iterator[tuple[Tensor, Tensor]]:
        return map(self.module, embedded(self.encoder, chats))


def embedded(encoder: Encoder, chats: Sequence[Chat]) -> Iterator[Tensor]:
    """[messages, views, width] for each chat. Chats are encoded together, so that like lengths share a pass."""
    for group in _groups(chats):
        vectors = encoder.embed([message["content"] for chat in group for message in chat])
        yield from vectors.split([len(chat) for chat in group])


def _groups(chats: Sequence[Chat]) -> Iterator[list[Chat]]:
    group: list[Chat] = []
    messages = 0
    for chat in chats:
        if group and messages + len(chat) > MESSAGES_AT_ONCE:
            yield group
            group, messages = [], 0
        group.append(chat)
        messages += len(chat)
    if group:
        yield group
