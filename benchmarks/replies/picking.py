"""Sampling for all the rows at once. llama.cpp's own samplers take a row at a time, and give no untempered score."""

import torch

from benchmarks.replies.job import TEMPERATURE, TOP_K

BLOCK = 64


def pick(logits: torch.Tensor, draws: torch.Tensor) -> tuple[list[int], list[float]]:
    """A token and its log-probability for each uniform draw. `logits` has a row for each, or one for all."""
    best, ids = (part.expand(len(draws), -1) for part in top(logits))
    cumulative = (best / TEMPERATURE).softmax(-1).cumsum(-1)
    places = torch.searchsorted(cumulative, draws[:, None]).clamp_(max=TOP_K - 1)
    tokens = ids.gather(1, places)
    gains = logits.log_softmax(-1).expand(len(draws), -1).gather(1, tokens)
    return tokens.flatten().tolist(), gains.flatten().tolist()


def top(logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """As `topk`, but quicker: the k largest values lie in the k blocks with the largest maxima, or in the remainder."""
    rows, width = logits.shape
    whole = width - width % BLOCK
    maxima = logits[:, :whole].unflatten(1, (-1, BLOCK)).amax(-1)
    blocks = maxima.topk(min(TOP_K, maxima.shape[1]), sorted=False).indices
    ids = (blocks[..., None] * BLOCK + torch.arange(BLOCK)).flatten(1)
    ids = torch.cat([ids, torch.arange(whole, width).expand(rows, -1)], 1)
    best, places = logits.gather(1, ids).topk(TOP_K)
    return best, ids.gather(1, places)
