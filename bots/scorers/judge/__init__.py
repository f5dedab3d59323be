"""A model's answers to SSA's two questions. It is shown the messages alone, and never whose they are."""

from collections.abc import Mapping, Sequence
from typing import Any

from bots.importing import imported
from bots.scorers.judge.entries import judge_entry
from bots.specs import BotSpec, OpenAISpec
from evaluation.metrics.interface import Scorer


def load(entry: str | Mapping[str, Any] | BotSpec, addresses: Sequence[str] = ()) -> Scorer:
    """From a local model's name, or a bot entry. `addresses` is as for `bots.load`."""
    spec = judge_entry(entry)
    if isinstance(spec, OpenAISpec):
        from bots.scorers.judge.remote import RemoteJudge

        return RemoteJudge(spec, addresses)
    return imported("bots.scorers.judge.local").LocalJudge(spec)
