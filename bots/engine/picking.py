"""Drawing tokens from a model's distribution, given uniform random numbers."""

import math

import torch
from torch import Tensor

BLOCK = 256


def pick(logprobs: Tensor, rows: Tensor, draws: Tensor, temperature: float, top_k: int | None) -> Tensor:
    """A token for each sample, given its row of `logprobs` [rows, vocabulary] and its `draws` [samples, 2]."""
    if top_k is not None and top_k < logprobs.shape[1]:
        likeliest, tokens = _top(logprobs, top_k)
        return tokens[rows, _place((likeliest / temperature).softmax(-1)[rows], draws[:, 0])]
    # A block, then a token in it. That is quicker than one long sum, and rounding changes far fewer outcomes.
    chances = (logprobs / temperature).softmax(-1)
    blocks = torch.nn.functional.pad(chances, (0, -chances.shape[1] % BLOCK)).unflatten(1, (-1, BLOCK))
    block = _place(blocks.sum(-1)[rows], draws[:, 0])
    return block * BLOCK + _place(blocks[rows, block], draws[:, 1])


def _top(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `topk`, but several times quicker: the k largest values lie in the k columns with the largest maxima."""
    depth = math.isqrt(values.shape[1] // count)
    if depth < 4:
        return values.topk(count)
    width = values.shape[1] // depth
    columns = values[:, : depth * width].unflatten(1, (depth, width)).amax(1).topk(count, sorted=False).indices
    places = (columns[..., None] + torch.arange(0, depth * width, width, device=values.device)).flatten(1)
    left_over = torch.arange(depth * width, values.shape[1], device=values.device).expand(len(values), -1)
    places = torch.cat([places, left_over], dim=1)
    largest, among = values.gather(1, places).topk(count)
    return largest, places.gather(1, among)


def _place(weights: Tensor, draws: Tensor) -> Tensor:
    """Where each row's draw falls in its cumulative weights."""
    cumulative = weights.cumsum(-1, dtype=torch.float64)
    return torch.searchsorted(cumulative, draws[:, None] * cumulative[:, -1:], right=True)[:, 0]
