"""How often the pairwise intervals hold the truth, and how often equal bots are told apart. All labels are simulated.

    python -m benchmarks.pairwise [--runs 2000] [--seed 1]

Prints a Markdown table. A rater sees the gap between two replies through logistic noise, and calls a small one a tie.
The gap sums the bots' strengths and normal effects of the reply, of the rater with each bot, and of the rater's
leaning to one side.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.optimize import fsolve
from scipy.special import expit

from evaluation.intervals import ALPHA, Estimate
from evaluation.pairwise import pairwise_results
from evaluation.study import UNKNOWN_RATER, BotFacts, Preferences, Replies, Study, Values, Votes

REPLY, LEANING, TIE = 1.0, 0.5, 0.5  # two standard deviations, and the largest gap that is a tie
APART, FAR_APART = (0.8, 0.3, 0.0, -1.1), (3.5, 0.5, 0.0, -4.0)


@dataclass(frozen=True)
class Setting:
    contexts: int = 200
    raters: int = 100
    votes: int = 3
    taste: float = 0.3  # the standard deviation of a rater's liking for a bot
    strengths: tuple[float, ...] = APART


SETTINGS = [
    Setting(),
    Setting(votes=1),
    Setting(contexts=20),
    Setting(raters=20),
    Setting(taste=1.0),
    Setting(raters=20, taste=1.0),
    Setting(raters=5, taste=1.0),
    Setting(strengths=FAR_APART),
    Setting(contexts=20, strengths=FAR_APART),
]


def study_of(preferences: Preferences, bots: int) -> Study:
    none, empty = np.zeros(0, np.int64), np.zeros(0)
    facts = [BotFacts(f"bot-{number + 1}") for number in range(bots)]
    replies, votes = Replies(none, none, none, none), Votes(none, none, empty, empty)
    return Study("pairs", "Pairs", True, facts, replies, votes, preferences=preferences)


def simulate(setting: Setting, seed: int | Sequence[int]) -> Preferences:
    """Every two bots meet on every context."""
    rng, bots = np.random.default_rng(seed), len(setting.strengths)
    matches = np.array(list(combinations(range(bots), 2)))
    items = setting.contexts * len(matches)
    item = np.repeat(np.arange(items), setting.votes)
    context, match = np.divmod(item, len(matches))
    first, second = matches[match].T
    rater = rng.random((items, setting.raters)).argpartition(setting.votes - 1)[:, : setting.votes].ravel()
    quality = setting.strengths + rng.normal(0, REPLY, (setting.contexts, bots))
    taste, leaning = rng.normal(0, setting.taste, (setting.raters, bots)), rng.normal(0, LEANING, setting.raters)
    is_left = rng.integers(0, 2, len(item))
    gap = quality[context, first] - quality[context, second] + taste[rater, first] - taste[rater, second]
    gap += (2 * is_left - 1) * leaning[rater] + rng.logistic(size=len(item))
    outcome = np.where(abs(gap) < TIE, 0.5, gap > 0)
    return Preferences(item, context, first, second, rater, outcome, is_left.astype(float))


def truth(setting: Setting) -> tuple[Values, Values]:
    """The win rates over all contexts and raters, and the Bradley-Terry scores that fit those."""
    nodes, weights = hermegauss(60)
    noise = nodes * math.sqrt(2 * REPLY**2 + 2 * setting.taste**2 + LEANING**2)
    gap = np.subtract.outer(setting.strengths, setting.strengths)[..., None] + noise
    rates = (expit(gap - TIE) + expit(gap + TIE)) / 2 @ weights / weights.sum()
    scores = fsolve(lambda s: (rates - expit(s[:, None] - s)).sum(1) + s.sum(), np.zeros(len(rates)))
    return rates[np.triu_indices(len(rates), 1)], scores


def _holds(estimate: Estimate | None, value: float) -> list[bool]:
    if estimate is None or estimate["low"] is None or estimate["high"] is None:
        return []
    return [estimate["low"] <= value <= estimate["high"]]


def _results(preferences: Preferences, bots: int) -> dict[str, Any]:
    results = pairwise_results(study_of(preferences, bots))
    assert results is not None
    return results


def measure(setting: Setting, runs: int, seed: int) -> dict[str, float]:
    """Shares, among the intervals that were given."""
    (rates, scores), bots = truth(setting), len(setting.strengths)
    seen: dict[str, list[bool]] = defaultdict(list)
    for run in range(runs):
        given = simulate(setting, (seed, run))
        results = _results(given, bots)
        naive = _results(replace(given, rater=np.full_like(given.rater, UNKNOWN_RATER)), bots)
        for name, found in ("Win rate", results), ("Win rate, ignoring raters", naive):
            for match, rate in zip(found["win_rates"], rates, strict=True):
                seen[name] += _holds(match["win_rate"], rate)
        for bot, score in zip(results["bots"], scores, strict=True):
            peers = [other["group"] == bot["group"] for other in results["bots"]]
            seen["Score"] += _holds(bot["score"], score - scores[peers].mean())
        seen["Left"] += _holds(results["left"]["share"], 0.5)
        equal = _results(simulate(replace(setting, strengths=(0,) * bots), (seed, run, 1)), bots)
        seen["False alarms"].append(any(row["p"] is not None and row["p"] < ALPHA for row in equal["win_rates"]))
    return {name: float(np.mean(each)) for name, each in seen.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    names = ["Win rate", "Score", "Left", "False alarms", "Win rate, ignoring raters"]
    columns = ["Contexts", "Raters", "Votes", "Taste", "Best win rate", *names]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for number, setting in enumerate(SETTINGS):
        shares = measure(setting, options.runs, options.seed * len(SETTINGS) + number)
        cells = [setting.contexts, setting.raters, setting.votes, setting.taste, f"{truth(setting)[0].max():.1%}"]
        print(f"| {' | '.join([*map(str, cells), *(f'{shares[name]:.1%}' for name in names)])} |", flush=True)


if __name__ == "__main__":
    main()
