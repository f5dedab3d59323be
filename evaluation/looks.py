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
    """Each pair's SSA difference at every look that both of its bots had."""

    def __init__(self, study: Study) -> None:
        self._bots = study.bots
        self.means = {look: ssa_at(study, look) for look in range(1, study.looks_taken + 1)}

    def _last_look(self, pair: Pair) -> int:
        return min((look for bot in pair if (look := self._bots[bot].look) is not None), default=0)

    def results(self, now: Means) -> dict[Pair, tuple[int | None, Difference]]:
        """A difference that some look showed stands. Any other is given as it was last, which is None for `now`."""
        history: dict[Pair, list[tuple[int | None, Difference]]] = {}
        for pair in combinations(np.flatnonzero(np.isfinite(now.value)).tolist(), 2):
            looks = [look for look in self.means if look <= self._last_look(pair)]
            history[pair] = [(look, difference_interval(self.means[look], *pair)) for look in looks]
            if not (looks and any(self._bots[bot].rests for bot in pair)):
                history[pair].append((None, difference_interval(now, *pair)))
        clearest = {pair: min(reversed(each), key=lambda result: _p(result[1])) for pair, each in history.items()}
        corrected = holm([_p(difference) for _, difference in clearest.values()])
        return {
            pair: clearest[pair] if p < ALPHA else each[-1]
            for (pair, each), p in zip(history.items(), corrected, strict=True)
        }

    def comparisons(self, now: Means) -> list[dict[str, Any]]:
        results = self.results(now)
        differences = {pair: difference for pair, (_, difference) in results.items()}
        rows = rows_of("ssa", differences, now, [bot.name for bot in self._bots])
        return [row | {"look": look} for row, (look, _) in zip(rows, results.values(), strict=True)]


def _p(difference: Difference) -> float:
    return 1 if difference[1] is None else difference[1]


def decided_bots(study: Study, at_work: Collection[int]) -> set[int]:
    """Those of the bots at work whose every comparison is decided, at the look that has just been taken."""
    looks, look = Looks(study), study.looks_taken
    means = looks.means[look]
    results = looks.results(means)
    corrected = dict(zip(results, holm([_p(difference) for _, difference in results.values()]), strict=True))

    def is_open(pair: Pair) -> bool:
        if any(study.bots[bot].rests for bot in pair):
            return False
        if pair not in results or (p := plain_p(means, *pair)) is None:
            return True
        return corrected[pair] >= ALPHA and z_of(p) >= FUTILITY.get(look, 0)

    undecided = {bot for pair in combinations(range(len(study.bots)), 2) if is_open(pair) for bot in pair}
    return set(at_work) - undecided


def narrow_bots(study: Study, at_work: Collection[int], margin: float) -> set[int]:
    """Those whose SSA interval is at most twice `margin` wide."""
    means = ssa_at(study, study.looks_taken)

    def is_narrow(bot: int) -> bool:
        score = mean_interval(means, bot)
        return bool(score and score["low"] is not None and (score["high"] or 0) - score["low"] <= 2 * margin)

    return set(filter(is_narrow, at_work))
