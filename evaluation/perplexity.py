"""A model's loss on the reference conversations, in units that can be compared."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from evaluation.intervals import Estimate, critical_t, estimate
from evaluation.study import BotFacts, MeasuredPerplexity, StatedPerplexity

Unit = Literal["token", "word"]


def common_unit(bots: list[BotFacts]) -> Unit | None:
    """Tokens if every figure was measured with one tokenizer, or every one was stated per token. Otherwise words."""
    figures = [bot.perplexity for bot in bots if bot.perplexity]
    if not figures:
        return None
    tokenizers = {figure.tokenizer for figure in figures if isinstance(figure, MeasuredPerplexity)}
    stated = {figure.per for figure in figures if isinstance(figure, StatedPerplexity)}
    return "token" if (len(tokenizers) == 1 and not stated) or (not tokenizers and stated == {"token"}) else "word"


def perplexity_source(bot: BotFacts) -> str | None:
    if bot.perplexity is None:
        return None
    return "stated" if isinstance(bot.perplexity, StatedPerplexity) else "measured"


def perplexity_metrics(bot: BotFacts, unit: Unit | None) -> dict[str, Estimate | None]:
    """`perplexity` is the figure in `unit`, and null for a bot that has none in that unit."""
    figure, metrics = bot.perplexity, {}
    if isinstance(figure, StatedPerplexity):
        metrics = {f"perplexity_per_{figure.per}": estimate(figure.value)}
    elif figure:
        metrics = {
            "perplexity_per_token": _loss_per(figure.loss, figure.tokens, _exp),
            "perplexity_per_word": _loss_per(figure.loss, figure.words, _exp),
            "bits_per_byte": _loss_per(figure.loss, figure.bytes, lambda nats: nats / math.log(2)),
        }
    return {"perplexity": metrics.get(f"perplexity_per_{unit}"), **metrics}


def _loss_per(losses: list[float], sizes: list[int], scale: Callable[[float], float]) -> Estimate | None:
    """The ratio R = sum loss / sum size, with the reference conversations as clusters.

    With h a conversation's share of the size, V = sum ((loss - R size) / sum size)^2 / (1 - h)
    and df = 1 / sum h^2 - 1.
    """
    loss, size = np.array(losses, dtype=np.float64), np.array(sizes, dtype=np.float64)
    if size.sum() <= 0 or not np.isfinite(loss).all():
        return None
    ratio, share = math.fsum(loss) / size.sum(), size / size.sum()
    t = critical_t(int(np.count_nonzero(size)), 1 / math.fsum(share**2) - 1)
    if math.isnan(t):
        return estimate(scale(ratio))
    margin = t * math.sqrt(math.fsum(((loss - ratio * size) / size.sum()) ** 2 / (1 - share)))
    return estimate(scale(ratio), scale(max(0, ratio - margin)), scale(ratio + margin))


def _exp(nats: float) -> float:
    return math.exp(nats) if nats < 700 else math.inf  # text without spaces can have a huge loss per word
