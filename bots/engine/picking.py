"""Drawing tokens from a model's distribution, given uniform random numbers."""

import torch
from torch import Tensor

BLOCK = 256


def pick(logprobs: Tensor, rows: Tensor, draws: Tensor, temperature: float, top_k: int | None) -> Tensor:
    """A token for each sample, given its row of `logprobs` [rows, vocabulary] and its `draws` [samples, 2]."""
    if top_k is not None and top_k < logprobs.shape[1]:
        likeliest, tokens = logprobs.topk(top_k)
        return tokens[rows, _place((likeliest / temperature).softmax(-1)[rows], draws[:, 0])]
    # A block, then a token in it. That is quicker than one long sum, and rounding changes far fewer outcomes.
    chances = (logprobs / temperature).softmax(-1)
    blocks = torch.nn.functional.pad(chances, (0, -chances.shape[1] % BLOCK)).unflatten(1, (-1, BLOCK))
    block = _place(blocks.sum(-1)[rows], draws[:, 0])
    return block * BLOCK + _place(blocks[rows, block], draws[:, 1])


def _place(weights: Tensor, draws: Tensor) -> Tensor:
    """Where each row's draw falls in its cumulative weights."""
    cumulative = weights.cumsum(-1, dtype=torch.float64)
    return torch.searchsorted(cumulative, draws[:, None] * cumulative[:, -1:], right=True)[:, 0]
