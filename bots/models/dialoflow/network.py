"""The network: a backbone that reads the dialogue, the flow module, and the two heads that use its prediction."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers.activations import NewGELUActivation

from bots.models.dialoflow.layout import CONTEXT, FRAME, SPEAKERS


class Flow(nn.Module):
    """C'_(k+1) from C_1 .. C_k: learned positions, one causal pre-LN transformer block, and a final LN."""

    centre: Tensor
    spread: Tensor

    def __init__(self, width: int, heads: int, turns: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.zeros(turns, width))
        self.block = nn.TransformerEncoderLayer(
            width, heads, 4 * width, dropout=0, activation="gelu", batch_first=True, norm_first=True
        )
        self.norm = nn.LayerNorm(width)
        # A few of GPT-2's dimensions are a hundred times the rest, and would drown them in every LN.
        # So the block works in standard units, which are measured once, before training.
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def forward(self, contexts: Tensor) -> Tensor:
        turns = contexts.shape[1]  # [rows, turns, width]
        future = nn.Transformer.generate_square_subsequent_mask(turns, contexts.device, contexts.dtype)
        states = (contexts - self.centre) / self.spread + self.positions[:turns]
        # Influences are small differences of large vectors, which 16 bits would lose.
        with torch.autocast(contexts.device.type, enabled=False):
            return self.centre + self.spread * self.norm(self.block(states, future, is_causal=True))


class DialoFlow(nn.Module):
    """Both heads end in the backbone's output embeddings E: W_gen = [E P, E] and W_bow = E Q."""

    def __init__(self, backbone: Any, window: int) -> None:
        super().__init__()
        width = backbone.config.hidden_size
        self.backbone, self.window, self.width = backbone, window, width
        self.markers = nn.Parameter(torch.zeros(1 + len(SPEAKERS), width))  # indexed by their negative ids
        self.flow = Flow(width, backbone.config.num_attention_heads, window // FRAME + 1)
        self.steer = nn.Linear(width, width, bias=False)  # P
        self.bag = nn.Linear(width, width)  # Q
        nn.init.zeros_(self.steer.weight)  # so the generator starts as the backbone
        nn.init.zeros_(self.bag.weight)

        for module in list(backbone.modules()):
            if isinstance(getattr(module, "act", None), NewGELUActivation):
                module.act = nn.GELU("tanh")  # the same function, in one pass over memory instead of eight
        # The name differs between versions of transformers.
        arguments = inspect.signature(backbone.base_model.forward).parameters
        self._cache_name = "cache" if "cache" in arguments else "past_key_values"

    @property
    def device(self) -> torch.device:
        return self.markers.device

    def read(self, ids: Tensor, cache: Any = None, **options: Tensor) -> Tensor:
        """The last hidden states H [rows, length, width]. A cache, if given, is continued and grows."""
        words = self.backbone.get_input_embeddings()(ids.clamp(min=0))
        inputs = torch.where(ids[..., None] < 0, self.markers[ids.clamp(max=-1)], words)
        caching = {self._cache_name: cache, "use_cache": cache is not None}
        return self.backbone.base_model(inputs_embeds=inputs, **caching, **options).last_hidden_state.float()

    def contexts(self, ids: Tensor, states: Tensor) -> Tensor:
        """C [rows, utterances + 1, width]: H at position 0 and at each <C>, then padding."""
        marked = ids == CONTEXT
        marked[:, 0] = True
        return pad_sequence(list(states[marked].split(marked.sum(1).tolist())), batch_first=True)

    def influences(self, ids: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """I [rows, utterances, width], and I' [rows, utterances + 1, width], whose last is for the one to come."""
        contexts = self.contexts(ids, states)
        return contexts.diff(dim=1), self.flow(contexts) - contexts

    def output_embeddings(self) -> Tensor:
        """E [vocabulary, width], which turns `H + steer(I')` or `bag(I')` into logits."""
        embeddings = self.backbone.get_output_embeddings().weight
        if not torch.is_autocast_enabled(self.device.type):
            return embeddings
        # GPT-2's logits all lie near -100, where bfloat16 counts in halves. This shift changes no softmax.
        return (embeddings - embeddings.detach().mean(0)).to(torch.get_autocast_dtype(self.device.type))
