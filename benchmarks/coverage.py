"""How often the report's 95% intervals hold the truth, over new contexts and new raters.

    python -m benchmarks.coverage [--runs 2000] [--seed 1] [--only static]

Prints a Markdown table. Each run simulates two bots and builds the whole report.
"""

import argparse
import math
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from evaluation.report import build_report
from evaluation.simulation import DBDC3_LIKE, MEENA_LIKE, simulate_interactive, simulate_static, simulate_third_party
from evaluation.ssa import TARGETS
from evaluation.study import Study

DESIGNS: dict[str, Callable[..., Study]] = {
    "static": partial(simulate_static, contexts=300),
    "interactive": partial(simulate_interactive, chats=100),
    "third-party": partial(simulate_third_party, chats=50),
    "static, 1 vote": partial(simulate_static, contexts=300, votes=1),
    "static, 2 votes": partial(simulate_static, contexts=300, votes=2),
    "static, 1 to 5 votes": partial(simulate_static, contexts=300, votes=(1, 2, 3, 4, 5)),
    "third-party, 30 votes": partial(simulate_third_party, chats=25, votes=30),
}
PROTOCOLS = ("static", "interactive", "third-party")
SPREADS = {"DBDC3": DBDC3_LIKE, "Meena": MEENA_LIKE}
RATES = {  # sensibleness and specificity, of the bot whose scores are checked and of its rival
    "mid": [(0.75, 0.50), (0.70, 0.45)],
    "0.03": [(0.03, 0.02), (0.05, 0.03)],
    "0.97": [(0.97, 0.95), (0.95, 0.93)],
}
BANDS = {200: (93, 97), 20: (92, 98)}  # the coverage to reach with each pool of raters
CHECKS = [*TARGETS, *(f"{target} difference" for target in TARGETS)]


@dataclass(frozen=True)
class Setting:
    design: str
    spread: str
    rates: str
    raters: int


def settings() -> list[Setting]:
    return [
        Setting(design, spread, rates, raters)
        for design in DESIGNS
        for rates in (RATES if design in PROTOCOLS else ["mid"])
        for raters in BANDS
        for spread in SPREADS
        if raters >= 30 or not design.endswith("30 votes")
    ]


def coverage(setting: Setting, runs: int, seed: int) -> dict[str, float]:
    """The percentage of runs that hold the truth, for each check and for a binomial interval on sensibleness."""
    rates = RATES[setting.rates]
    first, second = (dict(zip(TARGETS, (*rate, sum(rate) / 2), strict=True)) for rate in rates)
    truths = [*first.values(), *(first[target] - second[target] for target in TARGETS)]
    simulate = partial(DESIGNS[setting.design], rates, raters=setting.raters, spread=SPREADS[setting.spread])
    start = (seed << 64) + (zlib.crc32(repr(setting).encode()) << 32)  # no two settings share a random stream
    held: Counter[str] = Counter()
    for run in range(runs):
        report = build_report(simulate(seed=start + run))
        bot = report["bots"][0]
        intervals = [bot[target] for target in TARGETS] + [row["difference"] for row in report["comparisons"]]
        for check, interval, truth in zip(CHECKS, intervals, truths, strict=True):
            held[check] += interval["low"] is not None and interval["low"] <= truth <= interval["high"]
        share = bot["sensibleness"]["value"]
        held["binomial"] += abs(share - truths[0]) <= 1.96 * math.sqrt(share * (1 - share) / bot["turns"])
    return {check: 100 * count / runs for check, count in held.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Coverage of the report's 95% intervals, in simulation.")
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=DESIGNS, action="append", help="a design; may be repeated")
    options = parser.parse_args()
    print("| Design | Rates | Raters | Spread | Sens. | Spec. | SSA | Δ sens. | Δ spec. | Δ SSA | Binomial |")
    print("|---|---|--:|---|--:|--:|--:|--:|--:|--:|--:|")
    misses = checked = 0
    for setting in settings():
        if options.only and setting.design not in options.only:
            continue
        held = coverage(setting, options.runs, options.seed)
        low, high = BANDS[setting.raters]
        cells = [f"{held[check]:.1f}" if low <= held[check] <= high else f"**{held[check]:.2f}**" for check in CHECKS]
        misses, checked = misses + sum("*" in cell for cell in cells), checked + len(cells)
        names = [setting.design, setting.rates, str(setting.raters), setting.spread]
        print("|", " | ".join([*names, *cells, f"{held['binomial']:.1f}"]), "|", flush=True)
    print(f"\n{misses} of {checked} figures, in bold, are outside their target.")


if __name__ == "__main__":
    main()
