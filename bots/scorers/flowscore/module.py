"""The default's flow module: a message's influence is its standardised vector, predicted by a linear map."""

import torch
from torch import Tensor, nn


class FlowModule(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(width))
        self.spread = nn.Buffer(torch.ones(width))
        self.predict = nn.Linear(3 * width, width)

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """One chat's actual and predicted influences. All three are [messages, width]."""
        actual = self.influence(vectors)
        return actual, self.predict(history(actual))

    def influence(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean) / self.spread * vectors.any(-1, keepdim=True)


def history(actual: Tensor) -> Tensor:
    """[messages, 3 * width]: the two messages before each, and the mean of all before it."""
    padded = nn.functional.pad(actual, (0, 0, 2, 0))
    mean = padded[1:-1].cumsum(0) / torch.arange(len(actual)).clamp(min=1)[:, None]
    return torch.cat([padded[1:-1], padded[:-2], mean], -1)
