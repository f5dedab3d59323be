"""Simulated bots and crowds, whose true scores are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from benchmarks.savings.running import Plan
from evaluation.sequential import LOOKS
from evaluation.settling import chosen
from evaluation.simulation import Spread, mean_vote_rates, simulate_interactive, simulate_static
from evaluation.study import Ids, Study


class World(Protocol):
    def study(self, plan: Plan, size: int, seed: int) -> Study:
        """Every vote that the plan could ask for, on `size` contexts or chats for each bot."""

    def truths(self, plan: Plan) -> list[float]:
        """Each bot's SSA under the plan's vote rule."""


def stage_of(position: Ids, size: int) -> Ids:
    return 1 + LOOKS * position // size


def rates_of(ssa: float) -> tuple[float, float]:
    """Sensibleness and specificity, 20 points apart where there is room."""
    gap = min(0.1, (1 - ssa) / 2)
    return ssa + gap, ssa - gap


@dataclass(frozen=True)
class Static:
    """`ssa` is by the majority of five. On a share of the contexts all give one reply, of their average quality."""

    ssa: Sequence[float]
    spread: Spread
    pool: int = 200
    identical: float = 0

    def _rates(self) -> list[tuple[float, float]]:
        """Of each bot's own replies, and then of the identical ones."""
        middle = sum(self.ssa) / len(self.ssa)
        return [rates_of(middle + (ssa - middle) / (1 - self.identical)) for ssa in (*self.ssa, middle)]

    def truths(self, plan: Plan) -> list[float]:
        rates = [mean_vote_rates(*rate, self.spread) if plan.rule == "mean" else rate for rate in self._rates()]
        *own, common = (sum(rate) / 2 for rate in rates)
        return [(1 - self.identical) * each + self.identical * common for each in own]

    def study(self, plan: Plan, size: int, seed: int) -> Study:
        if self.identical:
            study = self._with_identical(plan, size, seed)
        else:
            study = simulate_static(self._rates()[:-1], size, self.pool, plan.raters, seed, self.spread, majority_of=5)
        return replace(study, replies=replace(study.replies, stage=stage_of(study.replies.context, size)))

    def _with_identical(self, plan: Plan, size: int, seed: int) -> Study:
        """A further bot gives the identical replies. Unless they are shared, each bot's copy has a team of its own."""
        bots, teams = len(self.ssa), 1 if plan.shares else len(self.ssa)
        drawn = simulate_static(self._rates(), size, self.pool, teams * plan.raters, seed, self.spread, majority_of=5)
        bot, context = np.divmod(np.arange(bots * size), size)
        is_identical = (np.random.default_rng([seed, 1]).random(size) < self.identical)[context]
        item = np.where(is_identical, (bots * size + context) * teams + bot % teams, (bot * size + context) * teams)
        votes = replace(drawn.votes, item=np.arange(len(drawn.votes.item)) // plan.raters)
        replies = replace(drawn.replies, item=item, bot=bot, conversation=bot * size + context, context=context)
        return replace(drawn, bots=drawn.bots[:bots], replies=replies, votes=chosen(votes, np.isin(votes.item, item)))


@dataclass(frozen=True)
class Live:
    """Chats, each labelled by the person who had it."""

    ssa: Sequence[float]
    spread: Spread
    pool: int = 200

    def truths(self, plan: Plan) -> list[float]:
        return list(self.ssa)

    def study(self, plan: Plan, size: int, seed: int) -> Study:
        study = simulate_interactive([rates_of(ssa) for ssa in self.ssa], size, self.pool, seed, self.spread)
        return replace(study, replies=replace(study.replies, stage=stage_of(study.replies.conversation % size, size)))
