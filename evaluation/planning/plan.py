"""Every design sized for one brief, ready for JSON. docs/planning.md lists the keys."""

import math
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from evaluation.planning.brief import SCALES, Brief, designs
from evaluation.planning.model import PAPER, level_of, ssa_of
from evaluation.planning.noise import noise_of
from evaluation.planning.sizing import FEWEST_UNITS, MOST_UNITS, Effort, Sizing

Plan = dict[str, Any]
CURVE = np.geomspace(1 / 16, 4, 25)  # multiples of the planned size


def levels_of(brief: Brief) -> tuple[float, float]:
    level = partial(level_of, crowd=brief.crowd, voting=SCALES[brief.scale])
    return level(brief.baseline), level(brief.baseline + brief.difference)


def sizings(brief: Brief) -> Iterator[Sizing]:
    noise = cache(partial(noise_of, levels_of(brief), brief.crowd, turns=brief.turns))
    return (Sizing(brief, design, noise(design.voting, design.protocol)) for design in designs(brief))


def build_plan(brief: Brief) -> Plan:
    levels, rows = levels_of(brief), list(map(_row, sizings(brief)))
    usable = [row for row in rows if row["protocol"] == brief.protocol and not row["obstacle"]]
    scales = {name: [ssa_of(level, brief.crowd, voting) for level in levels] for name, voting in SCALES.items()}
    return {
        "protocol": brief.protocol,
        "bots": brief.bots,
        "power": brief.power,
        "alpha": brief.alpha,
        "pool": brief.pool,
        "scale": brief.scale,
        "scales": {name: _scores(*scores) for name, scores in scales.items()},
        "designs": rows,
        "curve_labels": _axis([row for row in rows if row["protocol"] == brief.protocol]),
        "recommended": _cheapest(usable),
        "recommended_majority": _cheapest([row for row in usable if row["scale"] == PAPER.rule]),
    }


def _scores(low: float, high: float) -> dict[str, float]:
    return {"baseline": round(100 * low, 2), "difference": round(100 * (high - low), 2)}


def _axis(rows: list[dict[str, Any]]) -> int:
    """A round number of labels for the curves to be drawn up to: past the dearest design, or as far as they go."""
    reach = [1.5 * row["labels"]["expected"] for row in rows if row["size"]]
    if not (reach := reach or [row["curve"][-1]["labels"] for row in rows if row["curve"]]):
        return 0
    step = 4 * 10 ** math.floor(math.log10(max(reach) / 8))
    return math.ceil(max(reach) / step) * step


def _cheapest(rows: list[dict[str, Any]]) -> str | None:
    """Of equals, the first, which is the simplest."""
    return min(rows, key=lambda row: (row["hours"]["expected"], row["cents"]["expected"]))["key"] if rows else None


def _row(sizing: Sizing) -> dict[str, Any]:
    design, brief, size = sizing.design, sizing.brief, sizing.least_size()
    unlimited = sizing.with_pool(None)
    usual = unlimited.least_size() if brief.pool else size
    row = {
        "key": design.key,
        "title": design.title,
        "protocol": design.protocol,
        "scale": design.voting.rule,
        "size": size,
        "fewest_raters": sizing.fewest_people(),
        "usual_raters": usual and unlimited.effort(usual, unlimited.labels(usual)).participants,
        "curve": _curve(sizing, size or usual or MOST_UNITS),
    }
    if size is None:
        empty = dict.fromkeys([*Effort.__annotations__, "task", "settings"])
        return row | empty | {"obstacle": "pool" if usual else "size", "power": round(sizing.ceiling(), 4)}
    expected = vars(sizing.effort(size, sizing.expected_labels(size)))
    most = vars(sizing.effort(size, sizing.labels(size, at_worst=True)))
    return row | {
        **{name: {"expected": round(expected[name], 2), "most": round(most[name], 2)} for name in most},
        "task": {"minutes": sizing.minutes_each(size), "cents": sizing.cents_each(size)},
        "settings": sizing.settings(size),
        "obstacle": sizing.obstacle(size),
        "power": round(sizing.chances(size).power, 4),
    }


def _curve(sizing: Sizing, around: int) -> list[dict[str, Any]]:
    if not sizing.ceiling():
        return []
    sizes = np.unique((around * CURVE).round().clip(FEWEST_UNITS[sizing.design.protocol], MOST_UNITS)).astype(int)
    return [
        {"size": size, "labels": round(sizing.expected_labels(size)), "power": round(sizing.chances(size).power, 4)}
        for size in sizes.tolist()
    ]
