"""Many seeded runs of one design, as means with their simulation errors."""

import zlib
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from benchmarks.savings.running import Plan, run
from benchmarks.savings.worlds import World
from evaluation.intervals import ALPHA, Estimate, mean_interval
from evaluation.study import Values


@dataclass(frozen=True)
class Runs:
    """One entry for each run. A share is NaN where there is nothing to count."""

    labels: Values
    looks: Values
    wins: Values  # the share of real differences that were shown, in the right direction
    false_alarms: Values  # whether any pair of equal bots was told apart
    difference_held: Values  # the share of the differences' intervals that hold the truth
    score_held: Values  # the same for the bots' scores
    overstated: Values  # the real differences' sizes, less the true ones


def seeds_for(seed: int, count: int, *names: object) -> range:
    """No two lists of names share a random stream."""
    start = (seed << 64) + (zlib.crc32(repr(names).encode()) << 32)
    return range(start, start + count)


def measure(world: World, plan: Plan, size: int, seeds: range) -> Runs:
    truths = world.truths(plan)
    gaps = [a - b for a, b in combinations(truths, 2)]
    rows = []
    for seed in seeds:
        ending = run(world.study(plan, size, seed), plan)
        pairs = [
            (row["difference"], row["p"] is not None and row["p"] < ALPHA, gap)
            for row, gap in zip(ending.comparisons, gaps, strict=True)
        ]
        real = [(found["value"] * np.sign(gap), is_shown, abs(gap)) for found, is_shown, gap in pairs if gap]
        rows.append(
            (
                len(ending.study.votes.item),
                ending.study.looks_taken,
                _mean([is_shown and found > 0 for found, is_shown, _ in real]),
                max((is_shown for _, is_shown, gap in pairs if not gap), default=np.nan),
                _mean([_holds(found, gap) for found, _, gap in pairs]),
                _mean([_holds(mean_interval(ending.means, bot), truth) for bot, truth in enumerate(truths)]),
                _mean([found - gap for found, _, gap in real]),
            )
        )
    return Runs(*np.array(rows, dtype=np.float64).T)


def _mean(values: list[bool] | list[float]) -> float:
    return sum(values) / len(values) if values else np.nan


def _holds(interval: Estimate | None, truth: float) -> bool:
    low, high = (interval["low"], interval["high"]) if interval else (None, None)
    return low is not None and high is not None and low <= truth <= high


def with_error(values: Values, scale: float = 100, digits: int = 1) -> str:
    """The mean, and its standard error."""
    if np.isnan(values).all():
        return ""
    return f"{scale * values.mean():,.{digits}f} ± {scale * values.std(ddof=1) / len(values) ** 0.5:.{digits}f}"
