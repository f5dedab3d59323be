"""Seeded studies whose true scores are known.

A rater finds a reply sensible with probability expit(a + z), and then specific with probability expit(b + z).
z sums normal effects of the context, the reply, the chat, the rater, and the rater with that bot. Each bot's a and b
are solved for, so that its expected scores over new contexts and new raters are the rates asked for.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import bdtrc, expit

from evaluation.bisection import narrowed
from evaluation.study import BotFacts, Ids, Replies, Study, Values, Votes

Rates = Sequence[tuple[float, float]]  # each bot's true sensibleness and specificity


@dataclass(frozen=True)
class Spread:
    """Standard deviations on the logit scale."""

    context: float
    reply: float
    rater: float
    chat: float
    rater_by_bot: float = 0.3


DBDC3_LIKE = Spread(context=0.7, reply=1.0, rater=1.3, chat=0.2)
MEENA_LIKE = Spread(context=1.2, reply=1.7, rater=0.7, chat=0.7)


def simulate_static(
    rates: Rates,
    contexts: int,
    raters: int,
    votes: int | Sequence[int] = 5,
    seed: int = 0,
    spread: Spread = MEENA_LIKE,
    majority_of: int | None = None,
) -> Study:
    """Every bot answers every context. Given several numbers of `votes`, each reply gets one of them at random.

    The rates hold for a majority of those votes, or of `majority_of`, which keeps the bots the same between designs.
    """
    rng = np.random.default_rng(seed)
    counts = (votes,) if isinstance(votes, int) else tuple(votes)
    item = np.arange(len(rates) * contexts)
    bot, context = np.divmod(item, contexts)
    teams = _teams(rng, len(item), raters, max(counts))
    row, seat = np.nonzero(np.arange(max(counts)) < rng.choice(counts, (len(item), 1)))
    replies = Replies(item=item, bot=bot, conversation=item, context=context)
    return voted_study(
        rng, rates, spread, (majority_of,) if majority_of else counts, replies, row, teams[row, seat], raters
    )


def simulate_interactive(rates: Rates, chats: int, raters: int, seed: int = 0, spread: Spread = MEENA_LIKE) -> Study:
    """Each bot has `chats` chats of 7 to 14 turns, each labelled by one rater drawn from the pool."""
    return simulate_third_party(rates, chats, raters, 1, seed, spread)


def simulate_third_party(
    rates: Rates, chats: int, raters: int, votes: int = 5, seed: int = 0, spread: Spread = MEENA_LIKE
) -> Study:
    """Each bot has `chats` chats of 7 to 14 turns. The same `votes` raters label all the turns of a chat."""
    rng = np.random.default_rng(seed)
    total = len(rates) * chats
    chat = np.repeat(np.arange(total), rng.integers(7, 15, total))
    item = np.arange(len(chat))
    replies = Replies(item=item, bot=chat // chats, conversation=chat, context=item)
    rater = _teams(rng, total, raters, votes)[chat].ravel()
    return voted_study(rng, rates, spread, (votes,), replies, np.repeat(item, votes), rater, raters)


def _teams(rng: np.random.Generator, teams: int, pool: int, size: int) -> Ids:
    """[teams, size] raters, none twice in a team, by Floyd's sampling."""
    if not 1 <= size <= pool:
        raise ValueError(f"A pool of {pool} raters can't give a reply {size} votes.")
    chosen = np.empty((teams, size), dtype=np.int64)
    for seat, top in enumerate(range(pool - size, pool)):
        drawn = rng.integers(0, top + 1, teams)
        chosen[:, seat] = np.where((chosen[:, :seat] == drawn[:, None]).any(axis=1), top, drawn)
    return rng.permuted(chosen, axis=1)


def voted_study(
    rng: np.random.Generator,
    rates: Rates,
    spread: Spread,
    counts: tuple[int, ...],
    replies: Replies,
    row: Ids,
    rater: Ids,
    pool: int,
) -> Study:
    size, bot = len(replies.item), replies.bot[row]
    of_reply = rng.normal(0, spread.reply, size) + rng.normal(0, spread.context, size)[replies.context]
    of_reply += rng.normal(0, spread.chat, size)[replies.conversation]
    of_rater = rng.normal(0, spread.rater, pool) + rng.normal(0, spread.rater_by_bot, (len(rates), pool))
    effect = of_reply[row] + of_rater[bot, rater]
    intercepts = np.array([solve_intercepts(*rate, spread, counts) for rate in rates])[bot]
    sensible, specific = rng.random((2, len(row))) < expit(intercepts.T + effect)
    votes = Votes(row, rater, sensible.astype(np.float64), (sensible & specific).astype(np.float64))
    bots = [BotFacts(f"bot-{number + 1}") for number in range(len(rates))]
    return Study("simulated", "Simulated study", True, bots, replies, votes)


@lru_cache(maxsize=256)
def solve_intercepts(
    sensibleness: float, specificity: float, spread: Spread, counts: tuple[int, ...]
) -> tuple[float, float]:
    """The a and b that give these expected majorities, by Gauss-Hermite quadrature over the reply and the rater."""
    if not 0 <= specificity <= sensibleness <= 1:
        raise ValueError("Rates must have 0 <= specificity <= sensibleness <= 1.")
    nodes, weights = hermegauss(80)
    weights /= weights.sum()
    of_reply = math.hypot(spread.context, spread.reply, spread.chat) * nodes
    effect = of_reply[:, None] + math.hypot(spread.rater, spread.rater_by_bot) * nodes

    def expected(chance: Values) -> float:
        yes = np.clip(chance @ weights, 0, 1)
        # More than half, and at least half: their mean counts a tie as 0.5.
        return float(np.mean([bdtrc(half, k, yes) @ weights for k in counts for half in (k // 2, (k - 1) // 2)]))

    a = _solve(lambda a: expected(expit(a + effect)), sensibleness)
    return a, _solve(lambda b: expected(expit(a + effect) * expit(b + effect)), specificity)


def mean_vote_rates(sensibleness: float, specificity: float, spread: Spread, votes: int = 5) -> tuple[float, float]:
    """The expected mean votes of a bot that has these rates by a majority of `votes`."""
    a, b = solve_intercepts(sensibleness, specificity, spread, (votes,))
    nodes, weights = hermegauss(80)
    effect = math.hypot(*astuple(spread)) * nodes
    sensible = expit(a + effect) * weights / weights.sum()
    return float(sensible.sum()), float(sensible @ expit(b + effect))


def _solve(rising: Callable[[float], float], goal: float) -> float:
    return narrowed(lambda at: rising(at) < goal, -50, 50)[0]
