"""CUDA graphs for the decoding step. A graph needs fixed addresses and shapes, so requests get lanes in one block."""

import heapq
import logging
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from bots.engine.attention import Part, Pass, grouped_attention

logger = logging.getLogger(__name__)

SLOTS = 2048  # in a lane; the last one takes what padding writes
ROW_STEP, SLOT_STEP = 8, 512  # shapes are rounded up to these, so that few graphs are needed

Read = Callable[[Pass], Tensor]


class PaddedStep(Pass):
    """As many rows in every lane, and one attention call for them all."""

    def __init__(self, block: Tensor, lanes: int, rows: int, slots: int) -> None:
        self._stored, self.layers = block[:, :lanes], len(block) // 2
        self.ids, self.positions = torch.zeros(2, 1, lanes * rows, dtype=torch.long, device=block.device)
        self.wanted = torch.arange(lanes * rows, device=block.device)
        self._targets = self.ids.new_zeros(lanes, 1, rows, 1)
        self._mask = block.new_zeros(lanes, 1, rows, slots)

    def load(self, parts: dict[int, Part]) -> list[int]:
        """Take in the parts, by lane, and say where their logits will be."""
        lanes, _, rows, _ = self._mask.shape
        ids, positions, targets = [0] * lanes * rows, [0] * lanes * rows, [SLOTS - 1] * lanes * rows
        self._mask.fill_(-torch.inf)[..., 0] = 0  # a row that saw nothing would give NaN
        places: list[int] = []
        for lane, part in parts.items():
            count = len(part.tokens)
            own = slice(lane * rows, lane * rows + count)
            ids[own], positions[own], targets[own] = (
                part.tokens,
                part.new_positions,
                range(part.used, part.used + count),
            )
            self._mask[lane, 0, :count, : part.used + count] = part.mask
            places += range(own.start, own.stop)
        for fixed, values in ((self.ids, ids), (self.positions, positions), (self._targets, targets)):
            fixed.copy_(torch.tensor(values).view_as(fixed))
        return places

    def attend(self, module: Any, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        lanes, _, rows, slots = self._mask.shape
        query, key, value = (each[0].unflatten(1, (lanes, rows)).transpose(0, 1) for each in (query, key, value))
        if self.layer == 0:
            self._folded_mask = self._mask.repeat(1, 1, query.shape[1] // key.shape[1], 1)
        keys, values = self._stored[2 * self.layer : 2 * self.layer + 2]  # [lanes, heads, slots, width]
        keys.scatter_(2, self._targets.expand_as(key), key)
        values.scatter_(2, self._targets.expand_as(value), value)
        result = grouped_attention(query, keys[:, :, :slots], values[:, :, :slots], self._folded_mask, scale)
        return result.flatten(0, 1)[None].contiguous()


class Graphs:
    def __init__(self, slot: Tensor, lanes: int) -> None:
        layers, _, heads, _, width = slot.shape
        self._block = slot.new_zeros(layers, lanes, heads, SLOTS, width)
        self._free = list(range(lanes))
        self._lane_at = {self._block[:, lane].data_ptr(): lane for lane in self._free}
        self._steps: dict[tuple[int, int, int], tuple[PaddedStep, Any]] = {}
        self._logits: dict[int, Tensor] = {}  # graphs with as many tokens write to one place
        self._pool = torch.cuda.graph_pool_handle() if slot.is_cuda else None

    def lane(self, slots: int) -> Tensor | None:
        """The lowest free lane, which is free again once nothing refers to it."""
        if slots >= SLOTS or not self._free:
            return None
        lane = heapq.heappop(self._free)
        stored = self._block[:, lane : lane + 1, :, :-1].zero_()  # a mask doesn't hide an old NaN
        weakref.finalize(stored, heapq.heappush, self._free, lane)
        return stored

    def serves(self, part: Part) -> bool:
        return not part.in_prompt and part.stored.data_ptr() in self._lane_at

    def logits(self, read: Read, parts: Sequence[Part]) -> Tensor:
        by_lane = {self._lane_at[part.stored.data_ptr()]: part for part in parts}
        shape = (
            min(self._block.shape[1], 1 << max(by_lane).bit_length()),
            _rounded(max(len(part.tokens) for part in parts), ROW_STEP),
            _rounded(max(part.mask.shape[1] for part in parts), SLOT_STEP),
        )
        step, graph = self._steps.get(shape) or (PaddedStep(self._block, *shape), None)
        places = step.load(by_lane)
        if graph is not None:
            graph.replay()
            return self._logits[step.ids.numel()][places]
        logits = read(step)  # this also sets up the kernels, which can't be done during a capture
        if shape not in self._steps:
            self._steps[shape] = step, self._capture(read, step, logits) if logits.is_cuda else None
        return logits[places]

    def _capture(self, read: Read, step: PaddedStep, like: Tensor) -> Any:
        output = self._logits.setdefault(len(like), like)
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, pool=self._pool, capture_error_mode="thread_local"):
                output.copy_(read(step))
        except RuntimeError as error:
            logger.warning("A decoding step will run without a CUDA graph: %s", error)
            return None
        return graph


def _rounded(count: int, step: int) -> int:
    return -(-count // step) * step
