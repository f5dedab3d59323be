"""A bot whose model runs in this process."""

from collections.abc import Callable

import torch

from bots.engine import weights
from bots.engine.decoding import Draft, beam_search, sample
from bots.engine.failures import explained
from bots.engine.fitting import fit
from bots.engine.layouts import Layout
from bots.engine.model import LanguageModel, ReplyModel
from bots.engine.ranking import choose
from bots.engine.repetition import flag_repetition
from bots.engine.rows import Deadline, Rows
from bots.engine.safety import SafetyFilter
from bots.engine.sources import Source
from bots.engine.thinking import split_thinking
from bots.interface import Candidate, Reply
from bots.models.dialoflow.replying import DialoFlowModel
from bots.specs import LocalSpec
from bots.turns import prepared
from evaluation.records import Chat

MODELS: dict[str, Callable[[Source], ReplyModel]] = {"transformers": LanguageModel, "dialoflow": DialoFlowModel}


def model_of(spec: LocalSpec) -> ReplyModel:
    return weights.shared(MODELS[spec.kind], spec.model, spec.revision)


class LocalBot:
    def __init__(self, spec: LocalSpec) -> None:
        self.spec = spec

    def reply(self, messages: Chat, seed: int = 0) -> Reply:
        spec = self.spec
        model = model_of(spec)
        safety = SafetyFilter(spec.safety) if spec.safety else None
        deadline = Deadline(spec.timeout)
        with explained(f"The model {spec.model} failed"), torch.inference_mode():
            chat = prepared(messages, spec.system)
            prompt, dropped_turns = fit(chat, model.layout.prompt, model.room_for_prompt(spec.max_tokens))
            drafts = self._decode(Rows(model, prompt, deadline), seed)
            candidates = [_candidate(draft, model.layout) for draft in drafts]
            if spec.repetition_filter:
                flag_repetition(candidates, chat)
            if safety:
                safety.flag(candidates, deadline)
        reply = choose(candidates, seed)
        reply.revision, reply.precision, reply.dropped_turns = model.revision, model.precision, dropped_turns
        return reply

    def _decode(self, rows: Rows, seed: int) -> list[Draft]:
        spec = self.spec
        limit = min(spec.max_tokens, rows.room)
        if spec.decoding == "sample":
            return sample(rows, limit, spec.samples, spec.temperature, spec.top_k, seed)
        return beam_search(rows, limit, spec.beams if spec.decoding == "beam" else 1)


def _candidate(draft: Draft, layout: Layout) -> Candidate:
    text, thinking = split_thinking(layout.output(draft.tokens), layout.opens_thinking)
    return Candidate(text, draft.tokens, draft.total / len(draft.tokens), draft.finished, thinking=thinking)
