"""One pass over the new tokens of several requests, laid end to end, through transformers' attention interface."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

NAME = "turnmark"


@dataclass(eq=False)
class Part:
    """What one request has stored, and what it brings to the next pass."""

    encoded: Any  # what the model works out once from the prompt, such as an encoder's states
    stored: Tensor  # [2 * layers, 1, heads, slots, width]: a layer's keys, then its values
    positions: list[int] = field(default_factory=list)  # of the token in each slot that is in use
    crossed: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)  # each layer's view of the encoder
    notes: dict[int, Tensor] = field(default_factory=dict)  # the model's own, by position; kept with the prefix

    tokens: list[int] = field(init=False)
    new_positions: Sequence[int] = field(init=False)
    mask: Tensor = field(init=False)  # [tokens, used + tokens], added to the attention scores
    outputs: int = 1  # how many of the last tokens need logits
    in_prompt: bool = True
    ends_prompt: bool = False

    @property
    def used(self) -> int:
        return len(self.positions)


class Pass:
    """While it is `current`, the model's attention layers call it in place of their own."""

    ids: Tensor  # [1, tokens]
    positions: Tensor  # [1, tokens]
    wanted: Tensor  # the tokens that need logits
    parts: Sequence[Part] = ()
    layers: int

    @property
    def no_mask(self) -> Tensor:
        """A mask with four dimensions is passed through, so the model builds none of its own."""
        return self.ids.new_ones(1, 1, 1, 1, dtype=torch.bool)

    @contextmanager
    def current(self) -> Iterator[None]:
        self.layer = -1
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)
        if self.layer + 1 != self.layers:
            raise ValueError("not all of its layers use transformers' attention interface")

    def attend(self, module: Any, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        """From [1, heads, tokens, width] to [1, tokens, heads, width]."""
        raise NotImplementedError

    def attend_across(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        """The same, for a decoder's attention to its encoder."""
        raise NotImplementedError


class Step(Pass):
    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts, self.layers = parts, len(parts[0].stored) // 2
        self.sizes = [len(part.tokens) for part in parts]
        device = parts[0].stored.device
        self.ids = torch.tensor([[token for part in parts for token in part.tokens]], device=device)
        self.positions = torch.tensor([[at for part in parts for at in part.new_positions]], device=device)
        ends = zip(parts, accumulate(self.sizes), strict=True)
        self.wanted = torch.tensor([at for part, end in ends for at in range(end - part.outputs, end)], device=device)
        # Views are made here for all the layers at once, which is several times cheaper than in each.
        self._free = [part.stored.narrow(-2, part.used, len(part.tokens)).unbind() for part in parts]
        self._seen = [part.stored.narrow(-2, 0, part.used + len(part.tokens)).unbind() for part in parts]
        self._masks: list[Tensor] = []

    def attend(self, module: Any, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        if getattr(module, "has_relative_attention_bias", False):
            self._masks = [part.mask + _relative_bias(module, part) for part in self.parts]
        elif not self._masks:
            self._masks = [part.mask.repeat(query.shape[1] // key.shape[1], 1) for part in self.parts]
        keys_at, values_at = 2 * self.layer, 2 * self.layer + 1
        results = []
        pieces = zip(self._cut(query), self._cut(key), self._cut(value), strict=True)
        for (queries, keys, values), free, seen, mask in zip(pieces, self._free, self._seen, self._masks, strict=True):
            free[keys_at].copy_(keys)
            free[values_at].copy_(values)
            results.append(grouped_attention(queries, seen[keys_at], seen[values_at], mask, scale))
        return _joined(results)

    def attend_across(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        at = 0
        for part in self.parts:
            if part.in_prompt:
                own = slice(at, at := at + part.encoded.shape[1])
                part.crossed[self.layer] = key[:, :, own].contiguous(), value[:, :, own].contiguous()
        pairs = zip(self._cut(query), self.parts, strict=True)
        return _joined([grouped_attention(queries, *part.crossed[self.layer], None, scale) for queries, part in pairs])

    def _cut(self, states: Tensor) -> Sequence[Tensor]:
        return states.split_with_sizes(self.sizes, 2) if len(self.sizes) > 1 else (states,)


def grouped_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float | None) -> Tensor:
    """Heads that share keys become more rows of one product, so the mask must have its rows once for each."""
    batch, heads, tokens, width = query.shape
    folded = query.reshape(batch, key.shape[1], -1, width)
    result = scaled_dot_product_attention(folded, key, value, mask, scale=scale)
    return result.reshape(batch, heads, tokens, width).transpose(1, 2)


def _joined(results: list[Tensor]) -> Tensor:
    return torch.cat(results, dim=1) if len(results) > 1 else results[0].contiguous()


def _relative_bias(module: Any, part: Part) -> Tensor:
    """T5's bias [1, heads, tokens, slots], which depends on how far back a key lies."""
    last = part.new_positions[-1]
    by_key = module.compute_bias(1, last + 1, past_seen_tokens=last)[:, :, 0]  # for a query at the last position
    queries = torch.tensor(part.new_positions, device=by_key.device)[:, None]
    keys = torch.tensor([*part.positions, *part.new_positions], device=by_key.device)
    return by_key[:, :, (last - queries + keys).clamp(max=last)]


def _attention(module: Any, query: Tensor, key: Tensor, value: Tensor, *args: Any, **options: Any) -> Any:
    if (current := _current.get()) is None:
        return _plain_attention(module, query, key, value, *args, **options)
    if not getattr(module, "is_causal", True):
        return current.attend_across(query, key, value, options.get("scaling")), None
    current.layer += 1
    return current.attend(module, query, key, value, options.get("scaling")), None


def place_tokens(module: Any, args: tuple, options: dict[str, Any]) -> tuple[tuple, dict[str, Any]] | None:
    """A hook for the position embeddings of BART and its kin, whose models take no `position_ids`."""
    current = _current.get()
    return None if current is None else (args, {**options, "position_ids": current.positions[0]})


_current: ContextVar[Pass | None] = ContextVar("current_pass", default=None)
_plain_attention = AttentionInterface()["sdpa"]
AttentionInterface.register(NAME, _attention)
AttentionMaskInterface.register(NAME, AttentionMaskInterface()["sdpa"])
