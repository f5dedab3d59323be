"""DBDC3's real votes, dealt again: 2 bots with 50 chats each, 10 turns a chat, and 30 raters on each chat."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import hypergeom

from benchmarks.savings.running import Plan
from benchmarks.savings.worlds import stage_of
from evaluation.study import BotFacts, Replies, Study, Values, Votes

SHAPE = (2, 50, 10, 30)  # bots, chats, turns, raters


def read_votes(path: Path) -> Values:
    bots: dict[str, list[list[list[bool]]]] = {}
    try:
        for line in path.read_text(encoding="utf-8").splitlines():
            chat = json.loads(line)
            turns = [sorted(m["labels"], key=lambda label: label["rater"]) for m in chat["messages"] if "labels" in m]
            bots.setdefault(chat["bot"], []).append([[label["sensible"] for label in turn] for turn in turns])
        return np.array([bots[name] for name in sorted(bots)], dtype=np.float64).reshape(SHAPE)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SystemExit(f"Can't read {path} as DBDC3's 100 rated chats: {error}") from error


@dataclass(frozen=True, eq=False)
class Replay:
    """Units are drawn with replacement, so the file is the population. Each gets a new team from its own raters.

    `is_split` deals both bots' units at random to two made-up bots instead, reusing none while there are enough.
    """

    votes: Values  # [bot, unit, turn, rater]; a unit is a chat, or one turn alone
    is_split: bool = False

    def truths(self, plan: Plan) -> list[float]:
        raters, yes = self.votes.shape[-1], self.votes.sum(axis=-1)
        scores = yes / raters if plan.rule == "mean" else hypergeom.sf(plan.raters // 2, raters, yes, plan.raters)
        return [float(scores.mean() if self.is_split else own.mean()) for own in scores]

    def study(self, plan: Plan, size: int, seed: int) -> Study:
        rng, (_, units, turns, raters) = np.random.default_rng(seed), self.votes.shape
        if self.is_split:
            drawn = rng.choice(2 * units, 2 * size, replace=size > units)
        else:
            drawn = rng.integers(units, size=2 * size) + np.repeat([0, units], size)
        teams = rng.random((2 * size, 1, raters)).argsort()[..., : plan.raters]
        answers = np.take_along_axis(self.votes.reshape(-1, turns, raters)[drawn], teams, axis=2).ravel()
        item = np.arange(2 * size * turns)
        unit = item // turns
        replies = Replies(item, unit // size, unit, item, stage=stage_of(unit % size, size))
        rater = (unit[:, None] * plan.raters + np.arange(plan.raters)).ravel()
        # There is one question. Giving its answer to both makes SSA equal to sensibleness.
        votes = Votes(np.repeat(item, plan.raters), rater, answers, answers)
        return Study("dbdc3", "DBDC3", False, [BotFacts("a"), BotFacts("b")], replies, votes)
