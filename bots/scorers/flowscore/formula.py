"""The formula of Li et al. 2021 (arXiv 2106.02227), for an actual influence I and a predicted one I'.

s = cos(I', I) * min(|I'|, |I|) / max(|I'|, |I|)      p = (s + 1) / 2      FlowScore = 2 ^ (-mean ln p)
"""

import torch
from torch import Tensor

LEAST_P = 1e-6  # exactly opposite influences have p = 0, and would make a whole bot's mean infinite


def closeness(actual: Tensor, predicted: Tensor) -> Tensor:
    """p, from [turns, width] to [turns]. A zero vector has no direction, and gets 0.5."""
    actual, predicted = actual.double(), predicted.double()
    # The shorter length cancels out of s, which leaves nothing to divide by it.
    longer = torch.maximum(actual.square().sum(-1), predicted.square().sum(-1))
    similarity = (actual * predicted).sum(-1) / longer.clamp(min=torch.finfo(torch.double).tiny)
    return ((similarity + 1) / 2).clamp(LEAST_P, 1)


def flow_score(p: Tensor) -> Tensor:
    """Over the last dimension. The mixed bases are the authors' own."""
    return 2 ** -p.log().mean(-1)
