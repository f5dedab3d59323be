"""Cross-entropy over a large vocabulary. torch's own holds three more float32 tables the size of the logits."""

from typing import Any

import torch
from torch import Tensor

ROWS_AT_ONCE = {"cpu": 8, "cuda": 1024}  # on a CPU, few enough to stay in its cache


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """The sum over logits [tokens, vocabulary], in float32. The backward pass overwrites them with their gradient."""
    return _CrossEntropy.apply(logits, targets)


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor) -> Tensor:
        context.save_for_backward(logits, targets)
        parts = [rows.float().log_softmax(-1).gather(1, ids) for rows, ids in _pieces(logits, targets)]
        return -torch.cat(parts).sum()

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor, None]:
        logits, targets = context.saved_tensors
        for rows, ids in _pieces(logits.detach(), targets):
            chances = rows.float().softmax(-1)
            rows.copy_(chances.scatter_(1, ids, chances.gather(1, ids) - 1).mul_(scale))
        return logits, None


def _pieces(logits: Tensor, targets: Tensor) -> list[tuple[Tensor, Tensor]]:
    size = ROWS_AT_ONCE[logits.device.type]
    return list(zip(logits.split(size), targets[:, None].split(size), strict=True))
