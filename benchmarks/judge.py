"""Whether a judge's help keeps the intervals valid, and what it saves.

    python -m benchmarks.judge simulated [--runs 1000] [--seed 1] [--only DESIGN]
    python -m benchmarks.judge saving [--runs 500]
    python -m benchmarks.judge real DBDC3_FILE [--model NAME] [--answers FILE] [--runs 1000]

Each prints a Markdown table. In the first two, people and judges alike are simulated. The last asks a real model about
real chats, and replays people's votes on them.
"""

import argparse
import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import expit, ndtri

from benchmarks.table import markdown
from bots import scorers
from evaluation import settling, ssa
from evaluation.comparison import compare
from evaluation.design import infer_design
from evaluation.intervals import mean_interval
from evaluation.judged import judged_results
from evaluation.looks import decided_bots, with_looks
from evaluation.metrics.interface import Dialogue
from evaluation.records import VoteRule
from evaluation.sequential import LOOKS
from evaluation.simulation import DBDC3_LIKE, MEENA_LIKE, Rates, Spread, solve_intercepts
from evaluation.study import BotFacts, Ids, Judged, Metric, Replies, Scores, Study, Values, Votes

EQUAL, APART = [(0.80, 0.60)] * 2, [(0.85, 0.65), (0.80, 0.60)]  # sensibleness and specificity
ALONE = "people alone"
Figures = tuple[dict[str, Any], dict[str, Any]]  # the first bot's score, and its comparison with the second


@dataclass(frozen=True)
class Plan:
    sample: int = 300  # contexts or chats that people label
    units: int = 1500  # those that the judge reads
    turns: int = 1  # above 1, each bot has chats of its own
    votes: int = 5
    raters: int = 200
    rule: VoteRule = "majority"
    spread: Spread = MEENA_LIKE
    shared: float = 0  # the share of contexts on which both bots say the same
    stops: bool = False  # when settled, and at a look


DESIGNS = {
    "majority of 5": Plan(),
    "noisy raters": Plan(spread=DBDC3_LIKE),
    "20 raters": Plan(raters=20),
    "mean of 2": Plan(votes=2, rule="mean"),
    "Dawid-Skene": Plan(sample=100, raters=30, rule="dawid_skene"),
    "30 contexts": Plan(sample=30),
    "30 chats": Plan(sample=30, units=150, turns=10),
    "a third shared": Plan(shared=1 / 3),
    "stopping": Plan(stops=True),
}


@dataclass(frozen=True)
class World:
    """Every reply, with the logits of a usual rater's two answers, and the part of them that is the context's."""

    replies: Replies
    logits: Values  # [2, replies]
    of_context: Values
    rng: np.random.Generator

    def noise(self, size: float) -> Values:
        return self.rng.normal(0, size, self.of_context.shape)[self.replies.item]


JUDGES: dict[str, Callable[[World], Values]] = {
    "good": lambda world: expit(world.logits + world.noise(1)),
    "fair, yes or no": lambda world: (world.logits + world.noise(2) > 0).astype(float),
    "biased": lambda world: expit(world.logits + world.noise(1) + 3 * world.replies.bot - 1),
    "reads only the context": lambda world: expit(np.stack([world.of_context + world.noise(1)] * 2)),
    "useless": lambda world: expit(np.stack([world.noise(2), world.noise(2)])),
}


def simulate(plan: Plan, rates: Rates, seed: int) -> tuple[Study, World]:
    """As evaluation.simulation does, but the replies' own effects are kept for the judges to see."""
    rng, spread = np.random.default_rng(seed), plan.spread
    turn = np.arange(2 * plan.units * plan.turns)
    chat = turn // plan.turns
    bot, unit = np.divmod(chat, plan.units)
    context = unit if plan.turns == 1 else turn
    item = np.where((rng.random(plan.units) < plan.shared)[unit], context, turn)
    of_context = rng.normal(0, spread.context, len(turn))[context]
    effect = of_context + rng.normal(0, spread.reply, len(turn)) + rng.normal(0, spread.chat, len(turn))[chat]
    intercepts = np.array(
        [solve_intercepts(*rate, spread, (1 if plan.rule == "mean" else plan.votes,)) for rate in rates]
    )
    logits = (intercepts[bot].T + effect)[:, item]
    replies = Replies(item, bot, chat, context, turn, 1 + LOOKS * unit // plan.sample)

    voted = np.repeat(np.unique(item[unit < plan.sample]), plan.votes)
    teams = rng.random((2, plan.sample, plan.raters)).argpartition(plan.votes)
    rater = teams[bot[voted], unit[voted], np.arange(len(voted)) % plan.votes]
    leniency = rng.normal(0, spread.rater, plan.raters) + rng.normal(0, spread.rater_by_bot, (2, plan.raters))
    sensible, specific = rng.random((2, len(voted))) < expit(logits[:, voted] + leniency[bot[voted], rater])
    votes = Votes(voted, rater, sensible.astype(float), (sensible & specific).astype(float))
    study = Study("simulated", "Simulated", True, [BotFacts("a"), BotFacts("b")], replies, votes, vote_rule=plan.rule)
    return _stopped(study, plan) if plan.stops else study, World(replies, logits, of_context, rng)


def _stopped(study: Study, plan: Plan) -> Study:
    votes = settling.chosen(study.votes, settling.is_needed(study.votes, plan.votes))
    assert study.replies.stage is not None
    for look in range(1, LOOKS + 1):
        bots = [replace(bot, look=look) for bot in study.bots]
        seen = settling.chosen(votes, study.replies.stage[votes.item] <= look)
        study = replace(study, bots=bots, votes=seen, settled_of=plan.votes, looks_taken=look)
        if decided_bots(study, [0, 1]):
            break
    return study


def with_judge(study: Study, replies: Replies, sensible: Values, specific: Values) -> Study:
    assert replies.turn is not None
    ids = replies.bot, replies.conversation, replies.context, replies.turn
    judged = Judged(*ids, sensible, sensible * specific, sampled=frozenset(range(len(study.bots))))
    none = Scores(replies.bot[:0], replies.bot[:0], sensible[:0])
    return replace(study, metrics={"judge": Metric("simulated", "1", "higher", none, none, judged=judged)})


def figures(study: Study, replies: Replies, answers: dict[str, Values], target: str) -> dict[str, Figures]:
    """The report's own figures, for people alone and with each judge."""
    design = infer_design(study)
    scores = ssa.score(design, study.vote_rule)
    means = with_looks(scores.means[target], study)
    found: dict[str, Any] = {ALONE: (mean_interval(means, 0), compare(target, means, ["a", "b"])[0])}
    for name, given in answers.items():
        results = judged_results(with_judge(study, replies, *given), design, replace(scores, means={target: means}))
        assert results
        found[name] = results["bots"][0][target], results["comparisons"][0]
    return found


def simulated_runs(plan: Plan, rates: Rates, runs: int, seed: int, judges: list[str]) -> dict[str, list[Figures]]:
    start, found = (seed << 64) + (zlib.crc32(repr((plan, rates)).encode()) << 32), defaultdict(list)
    for run in range(runs):
        study, world = simulate(plan, rates, start + run)
        for name, each in figures(study, world.replies, {name: JUDGES[name](world) for name in judges}, "ssa").items():
            found[name].append(each)
    return found


def coverage(intervals: list[dict[str, Any]], truth: float) -> float:
    return float(np.mean([each["low"] <= truth <= each["high"] for each in intervals]))


def width(intervals: list[dict[str, Any]]) -> float:
    return float(np.mean([each["high"] - each["low"] for each in intervals]))


def _rows(found: dict[str, list[Figures]], score: float, difference: float) -> Iterator[list[str]]:
    intervals = {name: ([s for s, _ in runs], [d["difference"] for _, d in runs]) for name, runs in found.items()}
    for name, (scores, differences) in intervals.items():
        held = coverage(scores, score), coverage(differences, difference)
        widths = (width(ours) / width(plain) for ours, plain in zip(intervals[name], intervals[ALONE], strict=True))
        yield [name, *(f"{100 * share:.1f}" for share in held), *(f"{ratio:.3f}" for ratio in widths)]


def _found_apart(runs: list[Figures]) -> float:
    return float(np.mean([comparison["p"] < 0.05 for _, comparison in runs]))


_COLUMNS = ["Judge", "Score covered, %", "Difference covered, %", "Score's width", "Difference's width"]


def validity(options: argparse.Namespace) -> str:
    """Coverage and widths are for bots that differ, and false alarms for equal ones."""
    rows = []
    for design in options.only or DESIGNS:
        plan = DESIGNS[design]
        equal, apart = (simulated_runs(plan, of, options.runs, options.seed, [*JUDGES]) for of in (EQUAL, APART))
        score, difference = 0.75, 0.05 * (1 - plan.shared)
        if plan.rule == "dawid_skene":  # it has no formula, so people's mean figure stands in for the truth
            score = float(np.mean([each["value"] for each, _ in apart[ALONE]]))
            difference = float(np.mean([each["difference"]["value"] for _, each in apart[ALONE]]))
        for row in _rows(apart, score, difference):
            rows.append([design, *row, *(f"{100 * _found_apart(of[row[0]]):.1f}" for of in (equal, apart))])
    return markdown(["Design", *_COLUMNS, "False alarms, %", "Power, %"], rows)


def saving(options: argparse.Namespace) -> str:
    """Power is measured at several sizes. Its probit is nearly a line in their root, which is read off at 80%."""
    sizes, rows = np.array([150, 300, 450, 600]), []
    for design in ("majority of 5", "noisy raters", "mean of 2"):
        plans = [replace(DESIGNS[design], sample=int(size), units=3000) for size in sizes]
        found = [simulated_runs(plan, APART, options.runs, options.seed, [*JUDGES]) for plan in plans]
        labels = {}
        for name in found[0]:
            power = np.clip([_found_apart(each[name]) for each in found], 0.005, 0.995)
            slope, start = np.polyfit(np.sqrt(sizes), ndtri(power), 1)
            labels[name] = 2 * plans[0].votes * ((ndtri(0.8) - start) / slope) ** 2
        rows += [[design, name, f"{n:,.0f}", f"{n / labels[ALONE]:.2f}"] for name, n in labels.items()]
    return markdown(["Design", "Judge", "Labels for 80% power", "Share of people alone"], rows)


def _answers(chats: list[dict[str, Any]], model: str, kept: Path | None) -> list[list[float | None]]:
    """For each chat's labelled turns, the judge's chance that it is sensible."""
    stored = json.loads(kept.read_text()) if kept and kept.exists() else {}
    if model not in stored:
        dialogues = [
            Dialogue(chat["messages"], [at for at, m in enumerate(chat["messages"]) if m.get("labels")])
            for chat in chats
        ]
        stored[model] = []
        for scored in scorers.load("judge", model).score(dialogues):
            given = iter(scored.detail["answers"])
            stored[model].append([None if turn is None else next(given)[0] for turn in scored.turns])
        if kept:
            kept.write_text(json.dumps(stored))
    return stored[model]


def real(options: argparse.Namespace) -> str:
    """Each run draws 200 chats a bot with replacement, and labels 50 of them by 5 of each chat's own raters."""
    chats = [json.loads(line) for line in options.file.read_text("utf-8").splitlines()]
    said = np.array(_answers(chats, options.model, options.answers), float)  # [chat, turn]
    labels = [[message["labels"] for message in chat["messages"] if message.get("labels")] for chat in chats]
    votes = np.array([[[label["sensible"] for label in turn] for turn in chat] for chat in labels], float)
    names, bot = np.unique([chat["bot"] for chat in chats], return_inverse=True)
    majority = stats.hypergeom.sf(2, votes.shape[2], votes.sum(axis=2), 5)
    truths = [float(majority[bot == index].mean()) for index in (0, 1)]
    rng, found = np.random.default_rng(options.seed), defaultdict(list)
    for _ in range(options.runs):
        drawn = np.concatenate([rng.choice(np.flatnonzero(bot == index), 200) for index in (0, 1)])
        study, answered = _replayed(votes[drawn], rng), ~np.isnan(said[drawn].ravel())
        replies = Replies(**{name: ids[answered] for name, ids in vars(study.replies).items() if ids is not None})
        answers = {options.model: np.stack([said[drawn].ravel()[answered]] * 2)}
        for name, each in figures(study, replies, answers, "sensibleness").items():
            found[name].append(each)
    lines = [f"{said.size:,} turns, {int(np.isnan(said).sum())} unanswered. The judge's figures are model-labelled."]
    for index, name in enumerate(names):
        own = (bot == index)[:, None] & ~np.isnan(said)
        r = stats.pearsonr(said[own], votes.mean(axis=2)[own]).statistic
        lines.append(f"{name}: people {truths[index]:.1%}, the judge alone {said[own].mean():.1%}, r by turn {r:.2f}")
    return "\n".join([*lines, "", markdown(_COLUMNS, _rows(found, truths[0], truths[0] - truths[1]))])


def _replayed(votes: Values, rng: np.random.Generator) -> Study:
    """`votes` is [chat, turn, rater], with the first bot's chats first. Raters don't carry across chats."""
    chats, turns, raters = votes.shape
    turn: Ids = np.arange(chats * turns)
    replies = Replies(turn, 2 * turn // len(turn), turn // turns, turn, turn)
    item = np.repeat(turn[turn // turns % (chats // 2) < 50], 5)
    chat = item // turns
    rater = rng.random((chats, raters)).argsort()[chat, np.arange(len(item)) % 5]
    given = Votes(item, chat * raters + rater, votes[chat, item % turns, rater], np.full(len(item), np.nan))
    return Study("replayed", "Replayed", False, [BotFacts("a"), BotFacts("b")], replies, given)


def main() -> None:
    parser = argparse.ArgumentParser(description="A model as judge: validity, and labels saved.")
    parts = parser.add_subparsers(required=True)
    for name, part, runs in (("simulated", validity, 1000), ("saving", saving, 500), ("real", real, 1000)):
        each = parts.add_parser(name)
        each.set_defaults(part=part)
        each.add_argument("--runs", type=int, default=runs)
        each.add_argument("--seed", type=int, default=1)
    parts.choices["simulated"].add_argument("--only", choices=DESIGNS, action="append", help="may be repeated")
    parts.choices["real"].add_argument("file", type=Path)
    parts.choices["real"].add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parts.choices["real"].add_argument("--answers", type=Path, help="keeps the model's answers for another run")
    options = parser.parse_args()
    print(options.part(options))


if __name__ == "__main__":
    main()
