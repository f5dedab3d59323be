"""How often the correlations' 95% intervals hold the truth, and how often a useless metric "beats" the baselines.

    python -m benchmarks.correlation_coverage [--runs 1000] [--seed 1] [--only static]

Prints a Markdown table. Each run draws a study and builds its whole report. The truth comes from scipy, on one very
large draw of the same design.
"""

import argparse
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from scipy import stats
from scipy.special import expit

from evaluation.correlation import Series, correlate
from evaluation.pairing import Column, Frame
from evaluation.report import build_report
from evaluation.study import BotFacts, Metric, Replies, Scores, Study, Values, Votes
from evaluation.tracking import correlation_rows

BOTS = 4
# How much of each score is the reply's quality. "twin" is exactly as good as the better baseline.
SIGNAL = {"good": 0.8, "twin": 0.5, "length": 0.5, "turns": -0.3}
BASELINES = ("length", "turns")
CHECKS = ["Pearson", "Spearman", "Skewed Pearson", "Lead", "Unclustered Pearson", "False wins", "True wins"]


@dataclass(frozen=True)
class Setting:
    design: Literal["static", "third-party", "interactive", "bots"]
    size: int  # contexts, chats or bots
    level: Literal["turn", "conversation", "bot"] = "turn"
    raters: int = 200  # drawn anew for each run


SETTINGS = [
    Setting("static", 300),
    Setting("static", 30),
    Setting("static", 300, raters=20),
    Setting("third-party", 200),
    Setting("third-party", 20),
    Setting("third-party", 200, raters=20),
    Setting("third-party", 200, "conversation"),
    Setting("interactive", 200, raters=40),
    Setting("interactive", 200, "conversation", raters=40),
    *(Setting("bots", bots, "bot") for bots in (6, 11, 30)),
]


def draw(setting: Setting, rng: np.random.Generator) -> tuple[dict[str, Values], Study]:
    """Each reply's scores, with its share of yeses as "human", and the study that holds them."""
    static, votes = setting.design == "static", 1 if setting.design == "interactive" else 3
    group = np.repeat(np.arange(setting.size), BOTS if static else 10)  # a context or a chat
    turn = np.arange(len(group))
    chat, bot = (turn, turn % BOTS) if static else (group, group % BOTS)

    def effect() -> Values:
        """Half of its variance is shared within a group."""
        return (rng.normal(size=setting.size)[group] + rng.normal(size=len(turn))) / np.sqrt(2)

    quality = effect()
    scores = {name: signal * quality + np.sqrt(1 - signal**2) * effect() for name, signal in SIGNAL.items()}
    scores["skewed"] = np.exp(scores["good"])
    steps = rng.integers(1, setting.raters // votes, (chat.max() + 1, votes)).cumsum(axis=1)
    rater = ((rng.integers(0, setting.raters, (len(steps), 1)) + steps) % setting.raters)[chat].ravel()
    row = np.repeat(turn, votes)
    yes = rng.random(len(row)) < expit(1 + 1.7 * quality[row] + rng.normal(0, 0.7, setting.raters)[rater])

    def metric(name: str) -> Metric:
        chats, first = np.unique(chat, return_index=True)
        of_chats = Scores(bot[first], chats, np.bincount(chat, scores[name]) / np.bincount(chat))
        of_turns = Scores(bot, chat, scores[name], turn)
        better = None if name in BASELINES else "higher"
        return Metric(name, "1", better, of_chats, of_turns, is_baseline=name in BASELINES)

    study = Study(
        "simulated",
        "Simulated study",
        True,
        [BotFacts(f"bot-{number + 1}") for number in range(BOTS)],
        Replies(turn, bot, chat, group if static else turn, turn),
        Votes(row, rater, yes.astype(float), np.full(len(row), np.nan)),
        metrics={name: metric(name) for name in scores},
    )
    points = scores | {"human": yes.reshape(-1, votes).mean(axis=1)}
    if setting.level == "conversation":
        points = {name: np.bincount(chat, values) / np.bincount(chat) for name, values in points.items()}
    return points, study


def draw_bots(bots: int, rng: np.random.Generator) -> dict[str, Values]:
    human = rng.normal(size=bots)
    scores = {name: signal * human + np.sqrt(1 - signal**2) * rng.normal(size=bots) for name, signal in SIGNAL.items()}
    return scores | {"skewed": np.exp(scores["good"]), "human": human}


def run(setting: Setting, rng: np.random.Generator) -> tuple[dict[str, Values], dict[str, Any]]:
    """The points, and the report's row for each metric."""
    if setting.design == "bots":
        points = draw_bots(setting.size, rng)
        columns = {name: Column(Series.of(values), "higher", name in BASELINES) for name, values in points.items()}
        rows = correlation_rows([Frame("human", "bot", columns.pop("human"), columns, None, "bots", lambda _: None)])
    else:
        points, study = draw(setting, rng)
        rows = build_report(study)["correlations"]
    return points, {row["metric"]: row for row in rows if row["level"] == setting.level}


@cache
def truths(design: Any, level: Any) -> list[float]:
    rng, huge = np.random.default_rng(0), Setting(design, 100_000 if level == "conversation" else 60_000, level, 10**5)
    points = draw_bots(500_000, rng) if design == "bots" else draw(huge, rng)[0]
    r = {name: stats.pearsonr(points[name], points["human"]).statistic for name in ("good", "skewed")}
    rho = {name: stats.spearmanr(points[name], points["human"]).statistic for name in ("good", "length")}
    return [r["good"], rho["good"], r["skewed"], rho["good"] - rho["length"], r["good"]]


def coverage(setting: Setting, runs: int, seed: int) -> dict[str, float]:
    """Percentages of the runs. Coverage is over those that give an interval, which a perfect ranking doesn't."""
    rng = np.random.default_rng([seed, zlib.crc32(repr(setting).encode())])
    held: Counter[str] = Counter()
    tried: Counter[str] = Counter()
    for _ in range(runs):
        points, rows = run(setting, rng)
        good, unclustered = rows["good"], correlate(points["good"], points["human"])["pearson"]
        found = [good["pearson"], good["spearman"], rows["skewed"]["pearson"], good["lead"]["difference"], unclustered]
        for check, interval, truth in zip(CHECKS, found, truths(setting.design, setting.level), strict=False):
            if interval["low"] is not None:
                tried[check] += 1
                held[check] += interval["low"] <= truth <= interval["high"]
        tried.update(["False wins", "True wins"])
        held["False wins"] += rows["twin"]["lead"]["p_raw"] < 0.05
        held["True wins"] += good["lead"]["beats"]
    return {check: 100 * held[check] / tried[check] for check in CHECKS}


def main() -> None:
    parser = argparse.ArgumentParser(description="Coverage of the correlations' 95% intervals, in simulation.")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices={each.design for each in SETTINGS}, action="append", help="may be repeated")
    options = parser.parse_args()
    print("| Design | Size | Raters | Level |", " | ".join(CHECKS), "|")
    print("|---|--:|--:|---|" + "--:|" * len(CHECKS))
    for setting in SETTINGS:
        if not options.only or setting.design in options.only:
            figures = coverage(setting, options.runs, options.seed)
            names = [setting.design, setting.size, "" if setting.design == "bots" else setting.raters, setting.level]
            print(
                "|", " | ".join([*map(str, names), *(f"{figure:.1f}" for figure in figures.values())]), "|", flush=True
            )


if __name__ == "__main__":
    main()
