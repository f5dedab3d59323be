"""Quicker layers that give the same numbers, swapped into a loaded network."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from bots.memory import bound_kernel_caches, release

# Weights that were published in 16 bits fit float16, but for the last digits of those that are next to zero.
LOSSLESS = 1e-6  # the relative error of a whole matrix
SCALING_NORMS = ("RMSNorm", "T5LayerNorm")

# Layers that read the same input, and so can be one product.
SIBLINGS = (("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"))


class PackedLinear(nn.Module):
    """Weights laid out once for the processor's kernel. With a dozen rows, `F.linear` mostly lays them out again."""

    weight = None  # some models look for one, to match its type

    def __init__(self, operator: Callable[..., Tensor], *arguments: object) -> None:
        super().__init__()
        self._operator, self._arguments = operator, arguments

    def forward(self, states: Tensor) -> Tensor:
        return self._operator(states, *self._arguments)


class SharedProduct:
    """The first sibling that is given an input works out all their outputs. Passes take turns, so it has no lock."""

    def __init__(self, whole: PackedLinear, widths: list[int]) -> None:
        self._whole, self._widths = whole.forward, widths
        self._input: Tensor | None = None
        self._outputs: dict[int, Tensor] = {}

    def __call__(self, states: Tensor, place: int) -> Tensor:
        if states is not self._input or place not in self._outputs:
            self._outputs = dict(enumerate(self._whole(states).split_with_sizes(self._widths, -1)))
        output = self._outputs.pop(place)
        self._input = states if self._outputs else None
        return output


@torch.no_grad()
def swap(network: Any) -> None:
    """One layer at a time, so that the weights are never in memory twice."""
    bound_kernel_caches()
    embeddings = {layer.weight.data_ptr() for layer in network.modules() if isinstance(layer, nn.Embedding)}
    joins = not network.config.is_encoder_decoder  # a decoder's keys for its encoder have another input
    for name in [name for name, _ in network.named_modules()]:
        if quicker := _quicker(network.get_submodule(name), embeddings):
            network.set_submodule(name, quicker)
            release()
        elif joins:
            for names in SIBLINGS:
                _join(network.get_submodule(name), names)


def _join(parent: nn.Module, names: tuple[str, ...]) -> None:
    siblings: list[Any] = [getattr(parent, name, None) for name in names]
    if any(type(each) is not nn.Linear or each.weight.is_cuda for each in siblings):
        return
    if len({(each.in_features, each.bias is None) for each in siblings}) > 1:
        return
    bias = None if siblings[0].bias is None else torch.cat([each.bias for each in siblings])
    if whole := _packed(torch.cat([each.weight for each in siblings]), bias):
        product = SharedProduct(whole, [each.out_features for each in siblings])
        for place, name in enumerate(names):
            setattr(parent, name, PackedLinear(product, place))


def _quicker(layer: Any, embeddings: set[int]) -> nn.Module | None:
    if type(layer) is nn.Linear:
        return _packed(layer.weight, layer.bias, is_tied=layer.weight.data_ptr() in embeddings)
    if type(layer) is Conv1D:
        return _packed(layer.weight.T, layer.bias)
    if type(layer) is NewGELUActivation:
        return nn.GELU("tanh")  # one pass over memory instead of eight
    if type(layer).__name__.endswith(SCALING_NORMS):
        return _fused_norm(layer)
    return None


def _packed(weight: Tensor, bias: Tensor | None, is_tied: bool = False) -> PackedLinear | None:
    if weight.device.type != "cpu":
        return None
    for pack in (_in_float16, _in_place if is_tied else _for_onednn):
        # These operators are not on every processor, and may leave torch.
        with suppress(AttributeError, RuntimeError):
            if layer := pack(weight, bias):
                layer(weight.new_zeros(1, weight.shape[1]))
                return layer
    return None


def _in_float16(weight: Tensor, bias: Tensor | None) -> PackedLinear | None:
    """Half the memory to read, with float32 arithmetic."""
    lossless = all((rows.half() - rows).norm() <= LOSSLESS * rows.norm() for rows in weight.split(1024))
    if weight.dtype != torch.float32 or not lossless:
        return None
    operators = torch.ops.quantized
    # The public wrapper searches its arguments in Python, which takes as long as a small product.
    return PackedLinear(operators.linear_dynamic_fp16._op, operators.linear_prepack_fp16(weight.contiguous(), bias))


def _for_onednn(weight: Tensor, bias: Tensor | None) -> PackedLinear:
    return _in_place(torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 16), bias)


def _in_place(weight: Tensor, bias: Tensor | None) -> PackedLinear:
    """Somewhat slower on weights that are not laid out, but it spares a second copy of a model's embeddings."""
    return PackedLinear(torch.ops.mkldnn._linear_pointwise.default, weight, bias, "none", [], "")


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
