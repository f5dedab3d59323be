"""A causal language model's loss on many continuations, for the metrics that read a dialogue as a transcript."""

import inspect
import math
from collections.abc import Iterable
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from bots import processor
from bots.engine import layers, residents, weights
from bots.engine.failures import explained
from bots.engine.layouts import SPEAKERS, Transcript
from bots.engine.sources import Source
from bots.engine.vocabulary import Vocabulary
from bots.interface import BotError
from bots.scorers.trees import Continuation, Tokens, Tree, pack
from evaluation.records import storable

DEFAULT_MODEL = "distilbert/distilgpt2"
VERSION = "1"  # of the transcript and the window
WINDOW = 512  # tokens, at most
ROWS_A_PASS = 256  # bounds the [rows, vocabulary] table of logits
# These place a token by `position_ids` alone, obey any mask, and take their logits straight from the output layer.
# Others would give wrong numbers for a tree without failing, so they read each continuation on its own.
READS_TREES = ("gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3")


class CausalModel:
    def __init__(self, source: Source) -> None:
        self.name, self.revision = source.name, source.revision
        # In float32 on a GPU too: in half precision, a score would depend on what shares its pass.
        network, tokenizer = weights.read(source, self._loader)
        self.network = network
        config = network.config
        self.window = min(WINDOW, weights.window(config, tokenizer))
        self.reads_trees = (
            config.model_type in READS_TREES
            and config._attn_implementation in ("sdpa", "eager")
            and (getattr(config, "sliding_window", None) or math.inf) >= self.window
        )
        if self.reads_trees:
            layers.swap(network)
        self._trims_logits = "logits_to_keep" in inspect.signature(network.forward).parameters
        vocabulary = Vocabulary(tokenizer)
        self._transcript = Transcript(vocabulary, stops=[])
        self.head: Tokens = tuple(vocabulary.head)
        self.speakers = {role: tuple(vocabulary.encode(name.strip())) for role, name in SPEAKERS.items()}
        if self._looks_ahead():
            raise self._not_causal()
        if not self.line(""):
            raise BotError(f"The model {self.name} cannot read a transcript: its tokenizer drops line breaks.")

    def line(self, text: str) -> Tokens:
        """What follows a speaker's name: the text on one line, and the line's end."""
        return tuple(self._transcript.target(" ".join(storable(text).split())))

    def losses(self, continuations: Iterable[Continuation]) -> dict[Continuation, float]:
        """The total loss of each, in nats. Each must fit the window, with its context."""
        losses: dict[Continuation, float] = {}
        with explained(f"The model {self.name} failed"):
            if self.reads_trees:
                for tree in pack(continuations):
                    losses |= self._tree_losses(tree)
            else:
                losses = {each: self._loss(each) for each in dict.fromkeys(continuations)}
        if not all(map(math.isfinite, losses.values())):
            raise BotError(f"The model {self.name} gives a loss that is not a number. Its weights may be damaged.")
        return losses

    @torch.inference_mode()
    def _tree_losses(self, tree: Tree) -> dict[Continuation, float]:
        mask = torch.full((len(tree.tokens),) * 2, -math.inf, dtype=torch.float32)  # [node, node that it may see]
        for node, parent in enumerate(tree.parents):
            if parent >= 0:
                mask[node] = mask[parent]
            mask[node, node] = 0
        with processor.turn():
            states = self.network.base_model(
                input_ids=self._tensor([tree.tokens]),
                position_ids=self._tensor([tree.depths]),
                attention_mask=mask[None, None].to(self.network.device),
                use_cache=False,
            ).last_hidden_state[0]
        steps = {each: list(zip(nodes, each.tokens, strict=True)) for each, nodes in tree.predictors.items()}
        loss = self._step_losses(states, {step for path in steps.values() for step in path})
        return {each: math.fsum(loss[step] for step in path) for each, path in steps.items()}

    def _step_losses(self, states: torch.Tensor, steps: set[tuple[int, int]]) -> dict[tuple[int, int], float]:
        """The loss of each (node, next token). Logits cost a small model as much as all its layers, so few are made."""
        nodes = sorted({node for node, _ in steps})
        losses: dict[tuple[int, int], float] = {}
        for start in range(0, len(nodes), ROWS_A_PASS):
            rows = {node: row for row, node in enumerate(nodes[start : start + ROWS_A_PASS])}
            with processor.turn():
                logprobs = self.network.get_output_embeddings()(states[list(rows)]).log_softmax(-1)
            here = [(node, token) for node, token in steps if node in rows]
            picked = logprobs[[rows[node] for node, _ in here], [token for _, token in here]]
            losses.update(zip(here, (-picked).tolist(), strict=True))
        return losses

    def _loss(self, continuation: Continuation) -> float:
        with processor.turn():
            logits = self._logits(continuation.inputs(), last=len(continuation.tokens))
        return float(torch.nn.functional.cross_entropy(logits, self._tensor(continuation.tokens), reduction="sum"))

    @torch.inference_mode()
    def _logits(self, tokens: Tokens, last: int) -> torch.Tensor:
        options = {"logits_to_keep": last} if self._trims_logits else {}
        result = self.network(input_ids=self._tensor([tokens]), use_cache=False, return_dict=True, **options)
        return result.logits[0, -last:]

    def _looks_ahead(self) -> bool:
        """transformers loads BERT and its kin as causal models, though they see the word that they are to predict."""
        start = self.head + self.speakers["user"]
        one, other = (self._logits((*start, token), last=2)[0] for token in self.line("yes no")[-2:])
        return bool((one - other).abs().max() > 1e-3 * one.abs().max())

    def _loader(self, config: Any) -> Any:
        if config.is_encoder_decoder:
            raise self._not_causal()
        return AutoModelForCausalLM

    def _not_causal(self) -> BotError:
        return BotError(f"The model {self.name} is not a causal language model, as {DEFAULT_MODEL} is.")

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.tensor(values, device=self.network.device)


def load(name: str | None) -> CausalModel:
    return residents.shared(CausalModel, name or DEFAULT_MODEL)
