"""Fitting the flow module to people's chats, by ridge regression."""

import torch
from torch import Tensor

from bots.scorers.flowscore.module import FlowModule, history

RIDGE = 1000.0


@torch.no_grad()
def trained(chats: list[Tensor]) -> FlowModule:
    """Each chat is its messages' vectors: [messages, width]."""
    vectors = torch.cat(chats)
    module = FlowModule(vectors.shape[1])
    module.mean, module.spread = vectors.mean(0), vectors.std(0).clamp(min=1e-3)  # some dimensions are dead
    x = torch.cat([history(module.influence(chat)) for chat in chats])
    solved = torch.linalg.solve(x.T @ x + RIDGE * torch.eye(x.shape[1]), x.T @ module.influence(vectors))
    module.predict.weight.copy_(solved.T)
    module.predict.bias.zero_()
    return module
