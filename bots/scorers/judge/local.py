"""A judge that runs here. Its answer is the chance that it begins with yes rather than no, so it writes nothing."""

from collections.abc import Sequence
from typing import Any

import torch

from bots import processor
from bots.engine.failures import explained
from bots.engine.fitting import fit
from bots.engine.model import ReplyModel
from bots.engine.prefixes import shared_length
from bots.interface import BotError
from bots.local import model_of
from bots.scorers.judge.answers import chats_in, gated, scored, version_of
from bots.scorers.judge.questions import SAMPLE_CHAT, SENSIBLE, asked
from bots.specs import TransformersSpec
from bots.turns import prepared
from evaluation.metrics.interface import Dialogue, Scored
from evaluation.records import Chat

WINDOW = 2048  # tokens, at most
LEAST_CHANCE = 0.01  # of a yes or a no; under it the model is saying something else, and their ratio means nothing


class LocalJudge:
    def __init__(self, spec: TransformersSpec) -> None:
        self._spec, self._model = spec, model_of(spec)
        self.name = spec.model
        self.version = f"{version_of(spec.system, self._model.precision)}+{self._model.revision}"

    def score(self, dialogues: Sequence[Dialogue]) -> list[Scored]:
        with explained(f"The model {self.name} failed"):
            reader, scores = Reader(self._model, self._spec), []
            for dialogue in dialogues:
                reader.start_again()
                scores.append(scored([gated(reader.chance_of_yes, chat) for chat in chats_in(dialogue)]))
        return scores


class Reader:
    """Each prompt starts as the last one did, so only the rest of it is read."""

    def __init__(self, model: ReplyModel, spec: TransformersSpec) -> None:
        self._model, self._system, self._room = model, spec.system, min(WINDOW, model.window)
        yes, no = ({model.layout.target(each)[0] for each in (word, word.lower())} for word in ("Yes", "No"))
        self._yes, self._no = sorted(yes - no), sorted(no - yes)
        if not (self._yes and self._no):
            raise BotError(f"The model {spec.model} begins yes and no with the same token, so it can't be a judge.")
        if len(self._prompt([], SENSIBLE)) > self._room - 16:
            raise BotError(f"The model {spec.model} reads only {self._room} tokens at once, too few for a judge.")
        # The fast path is open just where every layer keeps the keys and values of every token.
        path = model.fast_path
        self._reach = path.reach if path and model.has_sound_cache and not model.seq2seq else 0
        self._read: list[int] = []
        self._cache: Any = None
        bare = self._prompt([], SENSIBLE)
        self._opening = bare[: shared_length(bare, self._prompt(SAMPLE_CHAT, SENSIBLE))]

    def start_again(self) -> None:
        """With the opening read alone, not even rounding depends on which dialogue came before."""
        if 0 < len(self._opening) < self._reach and self._read[: len(self._opening)] != self._opening:
            self._read = []
            self._next_token(self._opening)
        self._read = self._read[: len(self._opening)]

    def chance_of_yes(self, chat: Chat, question: str) -> float | None:
        prompt, _ = fit(chat, lambda kept: self._prompt(kept, question), self._room)
        chances = self._next_token(prompt).double().exp()
        yes, no = float(chances[self._yes].sum()), float(chances[self._no].sum())
        return yes / (yes + no) if yes + no >= LEAST_CHANCE else None

    def _prompt(self, chat: Chat, question: str) -> list[int]:
        return self._model.layout.scoring_prompt(prepared(asked(chat, question), self._system))

    @torch.inference_mode()
    def _next_token(self, prompt: list[int]) -> torch.Tensor:
        model, remembers = self._model, len(prompt) < self._reach
        kept = shared_length(self._read, prompt[:-1]) if remembers else 0
        with processor.turn():
            start, encoded = model.begin(prompt)
            if kept and (excess := self._cache.get_seq_length() - kept):
                self._cache.crop(-excess)
            ids = torch.tensor([start[kept:]], device=model.device)
            logprobs, self._cache = model.forward(ids, encoded, self._cache if kept else None, remember=remembers)
        self._read = prompt if remembers else []
        return logprobs[0, -1]
