"""What trees of rows need to know about a model that they can serve."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bots.engine.graphs import Graphs


@dataclass(eq=False)
class FastPath:
    slot: Tensor  # [2 * layers, 1, heads, 1, width], like one token's keys and values
    reach: float  # past this many tokens the model attends or places tokens differently, so needs the plain path
    graphs: Graphs | None = None

    def allocate(self, slots: int) -> Tensor:
        if self.graphs and (lane := self.graphs.lane(slots)) is not None:
            return lane
        *layers_and_heads, _, width = self.slot.shape
        shape = (*layers_and_heads, slots, width)
        if self.slot.is_cuda:
            return self.slot.new_empty(shape)
        # numpy asks for huge pages, which spares a reply some ten thousand page faults.
        return torch.from_numpy(np.empty(slots * self.slot.nbytes, np.uint8)).view(self.slot.dtype).view(shape)
