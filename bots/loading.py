"""From a campaign file's bot entry to a bot. Each kind's libraries are imported on first use."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bots.generic import GenericBot
from bots.importing import imported
from bots.interface import Bot
from bots.pools import Pool, pool_of
from bots.recorded import RecordedBot
from bots.specs import BertSLSpec, BotSpec, GenericSpec, HumanSpec, LocalSpec, OpenAISpec, RecordedSpec, parse
from evaluation.records import Chat, InputError

if TYPE_CHECKING:  # it brings numpy, which most commands never need
    from evaluation.study import MeasuredPerplexity


def load(entry: Mapping[str, Any] | BotSpec, addresses: Sequence[str] = (), pool: Pool | None = None) -> Bot:
    """Make a bot, or raise InputError. This is cheap: weights load at the first reply, and are then shared.

    Given `addresses`, a remote bot connects only to those, whatever its host's name has come to mean.
    A `pool` stands in for the entry's, and spares reading and indexing a large one anew.
    """
    spec = parse(entry)
    if getattr(spec, "checkpoints", False):
        raise InputError("checkpoints: this makes several bots, so it is for a campaign. Name one step's folder.")
    bot = _of_its_kind(spec, addresses, pool)
    reranker = getattr(spec, "reranker", None)
    return imported("bots.models.bert_sl.reranking").Reranked(bot, reranker) if reranker else bot


def _of_its_kind(spec: BotSpec, addresses: Sequence[str], pool: Pool | None) -> Bot:
    match spec:
        case GenericSpec():
            return GenericBot()
        case RecordedSpec():
            return RecordedBot(spec)
        case HumanSpec():
            raise InputError("Participants write a human bot's replies, so it speaks only in a campaign.")
        case OpenAISpec():
            from bots.openai import OpenAIBot

            return OpenAIBot(spec, addresses)
        case LocalSpec():
            return imported("bots.local").LocalBot(spec, pool or pool_of(spec))
        case BertSLSpec():
            return imported("bots.models.bert_sl.retrieval").RetrievalBot(spec, pool or pool_of(spec))


def measure_perplexity(
    entry: Mapping[str, Any] | BotSpec, conversations: list[Chat], pool: Pool | None = None
) -> "MeasuredPerplexity":
    """The loss of a local model on the assistant's replies, with one row for each conversation."""
    spec = parse(entry)
    if not isinstance(spec, LocalSpec):
        raise InputError(
            f"Perplexity can be measured only for local models that write their replies, and this one is {spec.kind}."
        )
    return imported("bots.scorers.perplexity").measure(spec, conversations, pool or pool_of(spec))
