"""The size at which a design has a given power, from pilot runs that are not reported.

The pilots give the difference's variance as V(n) = a / n + b, where b is the raters' part. Power then comes from a
normal model of the looks, which is far steadier than counting wins. The reported runs check it.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from benchmarks.savings.running import Plan, run
from benchmarks.savings.worlds import World
from evaluation.intervals import critical_t
from evaluation.sequential import FUTILITY, LOOKS

DRAWS = 40_000
SIZES = range(LOOKS * 2, 8192)


@dataclass(frozen=True)
class Model:
    difference: float
    a: float
    b: float
    df: float  # that the pool of raters allows

    def power(self, size: int, stops_early: bool) -> float:
        rng = np.random.default_rng(0)
        noise, of_raters = rng.normal(size=(LOOKS, DRAWS)), rng.normal(0, self.b**0.5, DRAWS)
        total, squares, going, won, before = np.zeros(DRAWS), np.zeros(DRAWS), np.ones(DRAWS, bool), 0.0, 0
        for look in range(1, LOOKS + 1) if stops_early else [LOOKS]:
            units = -(-look * size // LOOKS)
            total += noise[look - 1] * (self.a * (units - before)) ** 0.5
            squares += rng.chisquare(2 * (units - max(before, 1)), DRAWS)  # few units give an unsteady variance
            variance = self.a / units * squares / (2 * (units - 1)) + self.b
            t, before = (self.difference + total / units + of_raters) / variance**0.5, units
            if not np.isnan(bound := critical_t(units, min(units - 1, self.df), look if stops_early else None)):
                won += float((going & (t >= bound)).mean())
                going &= (abs(t) < bound) & (abs(t) >= FUTILITY.get(look, 0))
        return won

    def size(self, power: float, stops_early: bool) -> int:
        return SIZES[bisect_left(SIZES, power, hi=len(SIZES) - 1, key=lambda size: self.power(size, stops_early))]


def fit(world: World, plan: Plan, power: float, seeds: range) -> Model:
    """A rough fit finds the size at which the close one is made. The plan must not stop early."""
    rough = _pilot(world, plan, 300, seeds[: 1 + len(seeds) // 20])
    size = rough.size(power, stops_early=False)
    return _pilot(world, plan, size, seeds[: 1 + len(seeds) * 250 // max(size, 250)])


def _pilot(world: World, plan: Plan, size: int, seeds: range) -> Model:
    rows = []
    for seed in seeds:
        means = run(world.study(plan, size, seed), plan).means
        of_clusters = np.array([1, -1]) @ means.of_clusters @ [1, -1]
        rows.append((of_clusters * size, max(0, means.variance(0, 1) - of_clusters), min(means.layout.df)))
    a, b, df = np.mean(rows, axis=0)
    first, second = world.truths(plan)
    return Model(abs(first - second), a, b, df if df < size - 2 else np.inf)
