"""Fitting the flow module by canonical correlation analysis, which has one solution and needs no seed.

It finds the directions of a message that its history predicts, and weights each by how well. The rest of a message,
which no history could foretell, then does not count against it.
"""

import torch
from torch import Tensor

from bots.scorers.flowscore.module import FLOW_WIDTH, FlowModule

RIDGE = 0.3
OLDER_RIDGE = 2.3  # higher, so that a reply can't do well by keeping to the topic while it ignores the last message
LEAST_SPREAD = 1e-3  # the encoder has dimensions that never move
CHATS_AT_ONCE = 100


def trained(chats: list[Tensor]) -> FlowModule:
    """Each chat is [messages, views, width]."""
    module = FlowModule(chats[0].shape[-1])
    count = sum(map(len, chats))
    module.mean.copy_(torch.stack([chat.double().sum(0) for chat in chats]).sum(0) / count)
    module.spread.copy_(torch.stack([(chat.double() - module.mean).square().sum(0) for chat in chats]).sum(0) / count)
    module.spread.sqrt_().clamp_(min=LEAST_SPREAD)

    size = len(module.actual)
    covariance = _covariance(module, chats)  # of a message's features, followed by its history's
    ridge = torch.full((len(covariance),), OLDER_RIDGE)
    ridge[: 2 * size] = RIDGE  # the message and the last one
    covariance += ridge.diag()
    actual, predicted = _canonical(covariance, size)
    module.actual.copy_(actual)
    module.predicted.copy_(predicted)
    return module


def _covariance(module: FlowModule, chats: list[Tensor]) -> Tensor:
    size = len(module.actual) + len(module.predicted)
    total = torch.zeros(size, size)
    for at in range(0, len(chats), CHATS_AT_ONCE):
        # A chat's first message has no history.
        rows = torch.cat([torch.cat(module.features(chat), -1)[1:] for chat in chats[at : at + CHATS_AT_ONCE]])
        total += rows.T @ rows
    return total / sum(len(chat) - 1 for chat in chats)


def _canonical(covariance: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The maps for the first `size` features and for the rest, each column scaled by its canonical correlation."""
    solve = torch.linalg.solve_triangular
    message, history = torch.linalg.cholesky(covariance[:size, :size]), torch.linalg.cholesky(covariance[size:, size:])
    whitened = solve(history, solve(message, covariance[:size, size:], upper=False).T, upper=False)  # [rest, size]
    squares, directions = torch.linalg.eigh(whitened.T @ whitened)  # the strongest come last
    correlations, directions = squares[-FLOW_WIDTH:].clamp(min=0).sqrt(), directions[:, -FLOW_WIDTH:]
    return solve(message.T, directions * correlations, upper=True), solve(history.T, whitened @ directions, upper=True)
