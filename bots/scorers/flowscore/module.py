"""The default's flow module: two linear maps into one space, from a message and from what came before it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from bots.scorers.flowscore.encoder import VIEWS

FLOW_WIDTH = 256
RECALL = 20  # how many earlier messages bear on each, so that a turn is judged alike in a short chat and a long one
DECAY = 0.85
TOPIC_SHARE = 0.2


class FlowModule(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(VIEWS, width))
        self.spread = nn.Buffer(torch.ones(VIEWS, width))
        self.actual = nn.Buffer(torch.zeros(VIEWS * width, FLOW_WIDTH))
        self.predicted = nn.Buffer(torch.zeros((VIEWS + 2) * width, FLOW_WIDTH))

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """From one chat's [messages, views, width] to its actual and predicted influences, a row a message."""
        message, history = self.features(views)
        width = views.shape[-1]  # both begin with a topic: the message's own, and the last message's
        actual = _joined(message @ self.actual, message[:, :width])
        return actual * novelty(views[:, 0])[:, None], _joined(history @ self.predicted, history[:, :width])

    def features(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Each message's views; and its history: the last message's views, the topic before that, and recent topics."""
        standard = (views - self.mean) / self.spread * views.any(-1, keepdim=True)  # an empty message stays zero
        message = standard.flatten(1)
        topics = _earlier(standard[:, 0])  # [messages, width, recall]
        shares = DECAY ** torch.arange(RECALL - 1, -1, -1).to(views) * _earlier(views.new_ones(len(views), 1))
        recent = (topics * normalize(shares, p=1, dim=-1)).sum(-1)
        return message, torch.cat([pad(message, (0, 0, 1, -1)), topics[..., -2], recent], -1)


def novelty(topics: Tensor) -> Tensor:
    """[messages], from 0 to 1. What was just said moves nothing when said again, however well it fits."""
    nearest = (topics[..., None] * _earlier(topics)).sum(1).amax(-1).clamp(0, 1)
    return 1 - nearest**4  # near 1 for a message that only keeps to the subject


def _joined(mapped: Tensor, topic: Tensor) -> Tensor:
    """At unit length. The maps know only their corpus's subjects, and the bare topic keeps the others in view."""
    return torch.cat([normalize(mapped) * (1 - TOPIC_SHARE) ** 0.5, normalize(topic) * TOPIC_SHARE**0.5], -1)


def _earlier(rows: Tensor) -> Tensor:
    """From [messages, width] to [messages, width, recall]: the rows before each, oldest first, or zeros."""
    return pad(rows, (0, 0, RECALL, -1)).unfold(0, RECALL, 1)
