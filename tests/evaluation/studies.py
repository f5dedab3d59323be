"""Small studies, written one label to a line."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evaluation.simulation import simulate_static
from evaluation.study import (
    UNKNOWN_RATER,
    Better,
    BotFacts,
    MeasuredPerplexity,
    Metric,
    Ratings,
    Replies,
    Scores,
    Study,
    Votes,
)


class Vote(NamedTuple):
    """A reply is known by its bot, chat and turn. Replies with the same chat and turn share a context."""

    bot: int
    chat: int
    sensible: float
    specific: float = np.nan
    rater: int = UNKNOWN_RATER
    turn: int = 0


def study_of(votes: Sequence[Vote], bots: int = 1, **ratings: Sequence[tuple[int, int, int, float]]) -> Study:
    """Ratings are (bot, conversation, rater, value)."""
    replies = list(dict.fromkeys((vote.bot, vote.chat, vote.turn) for vote in votes))
    return Study(
        slug="test",
        name="Test",
        simulated=False,
        bots=[BotFacts(f"bot-{number + 1}") for number in range(bots)],
        replies=Replies(
            item=_numbered(replies),
            bot=_ids(bot for bot, _, _ in replies),
            conversation=_numbered(reply[:2] for reply in replies),
            context=_numbered(reply[1:] for reply in replies),
            turn=_numbered(replies),
        ),
        votes=Votes(
            item=_numbered((vote.bot, vote.chat, vote.turn) for vote in votes),
            rater=_ids(vote.rater for vote in votes),
            sensible=np.array([vote.sensible for vote in votes], dtype=float),
            specific=np.array([vote.specific for vote in votes], dtype=float),
        ),
        ratings={
            name: Ratings(*(_ids(row[i] for row in rows) for i in range(3)), np.array([row[3] for row in rows], float))
            for name, rows in ratings.items()
        },
    )


def measured(perplexity: float, tokenizer: str = "bpe") -> MeasuredPerplexity:
    """Exactly this perplexity per token, and its square per word."""
    tokens = np.arange(20, 60, 4)
    loss = tokens * np.log(perplexity) + np.tile([1, -1], 5)
    return MeasuredPerplexity(tokenizer, loss.tolist(), tokens.tolist(), (tokens // 2).tolist(), (tokens * 4).tolist())


def study_with(*bots: BotFacts, simulated: bool = False) -> Study:
    """A static study of these bots, best first."""
    rates = [(0.9 - 0.6 * place / len(bots), 0.7 - 0.6 * place / len(bots)) for place in range(len(bots))]
    return replace(simulate_static(rates, contexts=40, raters=30), bots=list(bots), simulated=simulated)


def metric_of(study: Study, values: Sequence[float], better: Better = "higher", baseline: bool = False) -> Metric:
    """From a score for each reply. A conversation's score is the mean of its turns'."""
    replies, values = study.replies, np.array(values, dtype=float)
    chats, first, chat = np.unique(replies.conversation, return_index=True, return_inverse=True)
    means = np.bincount(chat, values / np.bincount(chat)[chat]).astype(float)
    turns = Scores(replies.bot, replies.conversation, values, replies.turn)
    return Metric("scorer", "v1", better, Scores(replies.bot[first], chats, means), turns, is_baseline=baseline)


def with_turns(study: Study) -> Study:
    """A simulated study whose turns have ids."""
    return replace(study, replies=replace(study.replies, turn=study.replies.item))


def sensible_shares(study: Study) -> np.ndarray:
    return np.bincount(study.votes.item, study.votes.sensible) / np.bincount(study.votes.item)


def _ids(numbers: Iterable[int]) -> np.ndarray:
    return np.array(list(numbers), dtype=np.int64)


def _numbered(keys: Iterable[Hashable]) -> np.ndarray:
    seen: dict[Hashable, int] = {}
    return _ids(seen.setdefault(key, len(seen)) for key in keys)
