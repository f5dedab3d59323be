"""Quicker layers that give the same numbers, swapped into a loaded network."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

# Weights that were published in 16 bits fit float16, but for the last digits of those that are next to zero.
LOSSLESS = 1e-6  # the relative error of a whole matrix
SCALING_NORMS = ("RMSNorm", "T5LayerNorm")


class PackedLinear(nn.Module):
    """Weights laid out once for the processor's kernel. With a dozen rows, `F.linear` mostly lays them out again."""

    weight = None  # some models look for one, to match its type

    def __init__(self, operator: Callable[..., Tensor], *arguments: object) -> None:
        super().__init__()
        self._operator, self._arguments = operator, arguments

    def forward(self, states: Tensor) -> Tensor:
        return self._operator(states, *self._arguments)


@torch.no_grad()
def swap(network: nn.Module) -> None:
    """One layer at a time, so that the weights are never in memory twice."""
    for name in [name for name, _ in network.named_modules()]:
        if quicker := _quicker(network.get_submodule(name)):
            network.set_submodule(name, quicker)


def _quicker(layer: Any) -> nn.Module | None:
    if type(layer) is nn.Linear:
        return _packed(layer.weight, layer.bias)
    if type(layer) is Conv1D:
        return _packed(layer.weight.T, layer.bias)
    if type(layer) is NewGELUActivation:
        return nn.GELU("tanh")  # one pass over memory instead of eight
    if type(layer).__name__.endswith(SCALING_NORMS):
        return _fused_norm(layer)
    return None


def _packed(weight: Tensor, bias: Tensor | None) -> nn.Module | None:
    if weight.device.type != "cpu":
        return None
    bias = None if bias is None else bias.clone()
    for pack in (_in_float16, _for_onednn):
        # These operators are not on every processor, and may leave torch.
        with suppress(AttributeError, RuntimeError):
            if layer := pack(weight, bias):
                layer(weight.new_zeros(1, weight.shape[1]))
                return layer
    return None


def _in_float16(weight: Tensor, bias: Tensor | None) -> nn.Module | None:
    """Half the memory to read, with float32 arithmetic."""
    lossless = all((rows.half() - rows).norm() <= LOSSLESS * rows.norm() for rows in weight.split(1024))
    if weight.dtype != torch.float32 or not lossless:
        return None
    operators = torch.ops.quantized
    # The public wrapper searches its arguments in Python, which takes as long as a small product.
    return PackedLinear(operators.linear_dynamic_fp16._op, operators.linear_prepack_fp16(weight.contiguous(), bias))


def _for_onednn(weight: Tensor, bias: Tensor | None) -> nn.Module:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 16)
    return PackedLinear(torch.ops.mkldnn._linear_pointwise.default, packed, bias, "none", [], "")


def _fused_norm(layer: Any) -> nn.Module | None:
    """Each architecture has its own class, and some differ in small ways, so the two are compared."""
    with suppress(AttributeError, RuntimeError, TypeError):
        weight = layer.get_parameter("weight")
        fused = nn.RMSNorm(len(weight), float(layer.variance_epsilon))
        fused.weight = weight
        sample = torch.linspace(-1, 2, len(weight)).to(weight)[None]
        if torch.allclose(fused(sample), layer(sample), rtol=8 * torch.finfo(weight.dtype).eps):
            return fused
    return None
