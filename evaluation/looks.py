"""A study that may stop early: what its looks show, and which bots need no more labels."""

from collections.abc import Collection
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from evaluation import ssa
from evaluation.comparison import Pair, holm, rows_of
from evaluation.design import infer_design
from evaluation.intervals import ALPHA, Difference, difference_interval, mean_interval, plain_p
from evaluation.sequential import FUTILITY, z_of
from evaluation.study import Replies, Study
from evaluation.variance import Means

Result = tuple[int | None, Difference]  # with its look, or None if it is from all the labels so far


def with_looks(means: Means, study: Study) -> Means:
    """So that each interval takes the bound of the last look at its bots."""
    return replace(means, looks=tuple(bot.look for bot in study.bots))


def ssa_at(study: Study, look: int) -> Means:
    """From the stages up to that look. What people labelled ahead of it is left for later."""
    assert study.replies.stage is not None
    seen = study.replies.stage <= look
    columns = {name: column[seen] for name, column in vars(study.replies).items() if column is not None}
    means = ssa.score(infer_design(replace(study, replies=Replies(**columns))), study.vote_rule).means["ssa"]
    return replace(means, looks=tuple(None if bot.look is None else look for bot in study.bots))


class Looks:
    """Each pair's SSA difference at every look until one of its bots rested."""

    def __init__(self, study: Study, earlier: "Looks | None" = None) -> None:
        """`earlier` spares scoring again the stages whose labels have not changed since."""
        self._bots, self._taken = study.bots, study.looks_taken
        known = earlier.means if earlier else {}
        self.means: dict[int, Means] = {
            look: known.get(look) or ssa_at(study, look) for look in range(1, self._taken + 1)
        }

    def _history(self, pair: Pair, now: Means) -> list[Result]:
        """A bot from an earlier campaign may have had fewer looks, but only one that rests here ends a pair's."""
        bots = [self._bots[bot] for bot in pair]
        ends = [bot.look for bot in bots if bot.look and bot.rests]
        last = min(ends) if ends else max(bot.look or 0 for bot in bots)
        seen = [(look, means) for look, means in self.means.items() if look <= last]
        moments = seen if ends and seen else [*seen, (None, now)]
        return [(look, difference_interval(means, *pair)) for look, means in moments]

    def results(self, now: Means) -> dict[Pair, Result]:
        """Each difference as it was last, unless only an earlier look showed it: what a look has shown stands."""
        pairs = combinations(np.flatnonzero(np.isfinite(now.value)).tolist(), 2)
        history = {pair: self._history(pair, now) for pair in pairs}
        # The clearest look overstates a difference, so take the latest that passes Holm's strictest step, if any does.
        strictest = ALPHA / max(len(history), 1)
        best = {
            pair: min(reversed(each), key=lambda result: 0 if _p(result) < strictest else _p(result))
            for pair, each in history.items()
        }
        shown = _shown(best)
        return {pair: best[pair] if pair in shown else each[-1] for pair, each in history.items()}

    def comparisons(self, now: Means) -> list[dict[str, Any]]:
        results = self.results(now)
        differences = {pair: difference for pair, (_, difference) in results.items()}
        rows = rows_of("ssa", differences, now, [bot.name for bot in self._bots])
        return [row | {"look": look} for row, (look, _) in zip(rows, results.values(), strict=True)]

    def decided(self, at_work: Collection[int]) -> set[int]:
        if len(self._bots) < 2 or not self._taken:
            return set()
        means = self.means[self._taken]
        shown = _shown(self.results(means))

        def is_open(pair: Pair) -> bool:
            if pair in shown or any(self._bots[bot].rests for bot in pair):
                return False
            return (p := plain_p(means, *pair)) is None or z_of(p) >= FUTILITY.get(self._taken, 0)

        undecided = {bot for pair in combinations(range(len(self._bots)), 2) if is_open(pair) for bot in pair}
        return set(at_work) - undecided


def _p(result: Result) -> float:
    return 1 if (p := result[1][1]) is None else p


def _shown(results: dict[Pair, Result]) -> set[Pair]:
    corrected = holm([_p(result) for result in results.values()])
    return {pair for pair, p in zip(results, corrected, strict=True) if p < ALPHA}


def decided_bots(study: Study, at_work: Collection[int]) -> set[int]:
    """Those of the bots at work whose every comparison is shown or given up, at the look that has just been taken."""
    return Looks(study).decided(at_work)


def narrow_bots(study: Study, at_work: Collection[int], margin: float) -> set[int]:
    """Those whose SSA interval is at most twice `margin` wide."""
    means = ssa_at(study, study.looks_taken)

    def is_narrow(bot: int) -> bool:
        score = mean_interval(means, bot)
        return bool(score and score["low"] is not None and (score["high"] or 0) - score["low"] <= 2 * margin)

    return set(filter(is_narrow, at_work))
