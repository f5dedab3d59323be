"""Whether simulated studies of the planned size have the power, and take the labels, that the plan promised.

    python -m benchmarks.plan_check [--runs 500] [--seed 2] [--only pilot]

Prints a Markdown table. Each run goes through the real looks and the real report. With a pilot, each run first
simulates its own, and plans from that, knowing nothing of the true variances.
"""

import argparse
import zlib
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from benchmarks.plan_rehearsal import rehearse, simulate
from benchmarks.table import markdown
from evaluation.intervals import ALPHA
from evaluation.planning.brief import SCALES, Brief, Pace, designs
from evaluation.planning.model import Crowd, level_of
from evaluation.planning.pilot import fit_pilot
from evaluation.planning.plan import sizings
from evaluation.planning.sizing import Sizing
from evaluation.simulation import DBDC3_LIKE, MEENA_LIKE

CROWDS = {"DBDC3": Crowd(DBDC3_LIKE), "Meena": Crowd(MEENA_LIKE)}
USUAL = Brief(0.05, 0.7, "majority", "contexts", CROWDS["DBDC3"], Pace(240, 12, 30, 4))
PILOTS = {"contexts": ("paper", 100), "chat": ("chats", 50)}  # about 1,000 labels each
CHAT = {"protocol": "chat", "scale": "mean"}


@dataclass(frozen=True)
class Case:
    name: str
    design: str
    changes: dict[str, Any] = field(default_factory=dict)
    has_pilot: bool = False


CASES = [
    *(Case("usual", design.key) for design in designs(USUAL)),
    Case("pool of 40", "mean", {"pool": 40}),
    Case("4 bots, 8 points", "mean-early", {"bots": 4, "difference": 0.08, "baseline": 0.55}),
    Case("recorded chats", "settled", {"protocol": "recorded"}),
    Case("15 points", "mean", {"difference": 0.15}),
    Case("pilot", "settled", has_pilot=True),
    Case("pilot", "mean-early", has_pilot=True),
    Case("pilot", "chats", CHAT, has_pilot=True),
]


def sizing_of(brief: Brief, key: str) -> Sizing:
    return next(sizing for sizing in sizings(brief) if sizing.design.key == key)


def check(case: Case, crowd: Crowd, runs: int, seed: int) -> tuple[float, float, float, float]:
    """Means of the size, the labels promised, the labels used, and whether the first two bots were told apart."""
    brief = replace(USUAL, crowd=crowd, **case.changes)
    scores = [brief.baseline + bot * brief.difference for bot in range(brief.bots)]
    levels = [level_of(score, crowd, SCALES[brief.scale]) for score in scores]
    sizing, results = sizing_of(brief, case.design), []
    size = sizing.least_size()
    for run in range(seed, seed + 2 * runs, 2):
        if case.has_pilot:
            key, units = PILOTS[brief.protocol]
            pilot = simulate(sizing_of(brief, key), units, levels, crowd, run + 1)
            sizing = sizing_of(replace(brief, crowd=fit_pilot(pilot, brief.protocol, DBDC3_LIKE).crowd), case.design)
            size = sizing.least_size()
        assert size
        report = rehearse(sizing, size, levels, crowd, run)
        row = next(row for row in report["comparisons"] if row["target"] == "ssa")
        is_shown = row["p"] is not None and row["p"] < ALPHA and row["difference"]["value"] < 0
        results.append((size, sizing.expected_labels(size), report["labels"], is_shown))
    size_mean, promised, used, power = map(fmean, zip(*results, strict=True))
    return size_mean, promised, used, power


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--only", default="", help="Cases whose name has this in it.")
    options = parser.parse_args()
    print(f"Simulated; {options.runs:,} runs a row; {USUAL.power:.0%} power promised.\n")
    print(markdown(["Case", "Design", "Crowd", "Size", "Labels promised", "Labels used", "Power"], []))
    for case in (case for case in CASES if options.only in case.name):
        for name, crowd in CROWDS.items():
            seed = zlib.crc32(f"{options.seed} {case.name} {case.design} {name}".encode())
            *amounts, power = check(case, crowd, options.runs, seed)
            cells = [case.name, case.design, name, *(f"{amount:,.0f}" for amount in amounts), f"{power:.1%}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
