"""python -m benchmarks.savings --dbdc3 rated.jsonl [--runs 1000] [--seed 1] [--only checks]

Prints Markdown tables. docs/savings.md explains them.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from benchmarks.savings.measuring import measure, seeds_for, with_error
from benchmarks.savings.replay import Replay, read_votes
from benchmarks.savings.running import Plan
from benchmarks.savings.sizing import fit
from benchmarks.savings.worlds import Live, Static, World
from benchmarks.table import markdown
from evaluation.simulation import DBDC3_LIKE, MEENA_LIKE

POWER = 0.8
IDENTICAL = 0.2
SPREADS = {"DBDC3-like": DBDC3_LIKE, "Meena-like": MEENA_LIKE}
APART, EQUAL = (0.70, 0.75), (0.725, 0.725)

FIXED = Plan()
MAJORITY = Plan(settles=True, stops_early=True)
MEAN = Plan(2, "mean", stops_early=True)
PLANS = [
    *(FIXED, Plan(settles=True), Plan(stops_early=True), MAJORITY),
    *(Plan(2, "mean"), MEAN, Plan(1, "mean"), Plan(1, "mean", stops_early=True)),
]
SHARING = [FIXED, *(replace(plan, shares=True) for plan in (FIXED, MAJORITY, MEAN))]
CHATS = Plan(1, stops_early=True)

SAVINGS = ["Design", "Size", "Labels", "Share", "Share, equal", "Power", "False alarms", "Coverage", "Scores", "Bias"]
CHECKS = ["Setting", "Size", "Last look", "Share", "Power", "False alarms", "Coverage", "Scores"]
PARTS = ("simulated", "identical", "replay", "checks")


@dataclass(frozen=True)
class Benchmark:
    runs: int
    seed: int

    def savings(self, title: str, apart: World, equal: World, plans: Sequence[Plan]) -> None:
        """The first plan is the one to beat, and each of the others gets the size that matches its power."""
        rows, power, baseline = list[list[str]](), POWER, 0.0
        model_of = cache(lambda plan: fit(apart, plan, POWER, seeds_for(self.seed, self.runs, title, "sizing")))
        for plan in plans:
            model = model_of(replace(plan, stops_early=False))
            size = model.size(power, plan.stops_early)
            real = measure(apart, plan, size, seeds_for(self.seed, self.runs, title, plan.name, "apart"))
            null = measure(equal, plan, size, seeds_for(self.seed, self.runs, title, plan.name, "equal"))
            if not rows:
                power, baseline = model.power(size, plan.stops_early), real.labels.mean()
            shares = [f"{runs.labels.mean() / baseline:.2f}" for runs in (real, null)]
            rates = real.wins, null.false_alarms, real.difference_held, real.score_held, real.overstated
            rows.append([plan.name, f"{size:,}", with_error(real.labels, 1, 0), *shares, *map(with_error, rates)])
        truths = {plan.rule: " against ".join(f"{100 * ssa:.1f}" for ssa in apart.truths(plan)) for plan in plans}
        _show(f"{title} ({'; '.join(f'{rule} {scores}' for rule, scores in truths.items())})", SAVINGS, rows)

    def checks(self) -> None:
        rows = []
        for name, world, plan, size in _checks():
            runs = measure(world, plan, size, seeds := seeds_for(self.seed, self.runs, name))
            whole = sum(len(world.study(plan, size, seed).votes.item) for seed in seeds[:50]) / len(seeds[:50])
            rates = runs.wins, runs.false_alarms, runs.difference_held, runs.score_held
            spent = f"{runs.looks.mean():.1f}", f"{runs.labels.mean() / whole:.2f}"
            rows.append([name, str(size), *spent, *map(with_error, rates)])
        _show("Other settings", CHECKS, rows)


def _checks() -> Iterator[tuple[str, World, Plan, int]]:
    for scores in ((70, 70, 70), (55, 70, 70), (62, 62, 70, 70)):
        yield f"SSA {', '.join(map(str, scores))}", Static([ssa / 100 for ssa in scores], DBDC3_LIKE), MAJORITY, 400
    for pool in (20, 8):
        for plan in (MAJORITY, MEAN):
            yield f"Pool of {pool}: {plan.name.lower()}", Static(EQUAL, DBDC3_LIKE, pool), plan, 500
    for pool in (200, 20):
        yield f"Live, pool of {pool}, equal", Live(EQUAL, DBDC3_LIKE, pool), CHATS, 100
    yield "Live, pool of 200, SSA 65, 75", Live((0.65, 0.75), DBDC3_LIKE), CHATS, 100
    yield "Margin 5, SSA 70", Static([0.7], MEENA_LIKE), Plan(margin=0.05), 500
    yield "Margin 2.5, SSA 95", Static([0.95], MEENA_LIKE), Plan(margin=0.025), 500
    yield "Margin 12, SSA 70, pool of 20", Static([0.7], DBDC3_LIKE, 20), Plan(margin=0.12), 500
    yield "Margin 7, SSA 70, live", Live([0.7], DBDC3_LIKE), Plan(1, margin=0.07), 150


def _show(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"### {title}\n\n{markdown(header, rows)}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="The labels that each design needs for the same power.")
    parser.add_argument("--dbdc3", type=Path, help="DBDC3's rated.jsonl; without it there is no replay")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=PARTS, action="append", help="a part; may be repeated")
    options = parser.parse_args()
    if options.runs < 2 or options.seed < 0:
        parser.error("--runs must be at least 2, and --seed at least 0")
    if "replay" in (options.only or ()) and not options.dbdc3:
        parser.error("the replay needs --dbdc3")
    votes = read_votes(options.dbdc3) if options.dbdc3 else None
    benchmark, parts = Benchmark(options.runs, options.seed), options.only or PARTS
    for name, spread in SPREADS.items():
        if "simulated" in parts:
            benchmark.savings(f"Simulated, {name}", Static(APART, spread), Static(EQUAL, spread), PLANS)
        if "identical" in parts:
            apart, equal = (Static(scores, spread, identical=IDENTICAL) for scores in (APART, EQUAL))
            benchmark.savings(f"Simulated, {name}, {IDENTICAL:.0%} identical replies", apart, equal, SHARING)
    if "replay" in parts and votes is not None:
        for name, units in (("single turns", votes.reshape(2, -1, 1, votes.shape[-1])), ("whole chats", votes)):
            benchmark.savings(f"DBDC3's votes, {name}", Replay(units), Replay(units, is_split=True), PLANS)
    if "checks" in parts:
        benchmark.checks()


if __name__ == "__main__":
    main()
