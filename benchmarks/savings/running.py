"""One campaign, from the votes that it could ask for to its verdicts. Every decision is the product's own."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evaluation import settling, ssa
from evaluation.comparison import compare
from evaluation.design import infer_design
from evaluation.looks import Looks, narrow_bots, with_looks
from evaluation.records import VoteRule
from evaluation.sequential import LOOKS
from evaluation.study import Replies, Study
from evaluation.variance import Means


@dataclass(frozen=True)
class Plan:
    raters: int = 5
    rule: VoteRule = "majority"
    settles: bool = False
    shares: bool = False  # identical replies are labelled once
    stops_early: bool = False
    margin: float | None = None  # stop at this half-width instead

    @property
    def name(self) -> str:
        measures = {"settled": self.settles, "shared": self.shares, "early": self.stops_early}
        return ", ".join([f"{self.rule.capitalize()} of {self.raters}", *filter(measures.get, measures)])


@dataclass(frozen=True)
class Ending:
    study: Study  # with only the labels that were paid for
    means: Means
    comparisons: list[dict[str, Any]]


def run(study: Study, plan: Plan) -> Ending:
    study = replace(study, vote_rule=plan.rule)
    if plan.settles:
        needed = settling.is_needed(study.votes, plan.raters)
        study = replace(study, votes=settling.chosen(study.votes, needed), settled_of=plan.raters)
    if plan.stops_early:
        return _with_looks(study)
    if plan.margin:
        study = _until_narrow(study, plan.margin)
    means = ssa.score(infer_design(study), plan.rule).means["ssa"]
    return Ending(study, means, compare("ssa", means, [bot.name for bot in study.bots]))


def _with_looks(whole: Study) -> Ending:
    at_work, rested, looks = set(range(len(whole.bots))), dict[int, int](), None
    for look in range(1, LOOKS + 1):
        looks = Looks(_at(whole, look, rested, is_sequential=True), looks)
        if look < LOOKS:
            rested |= dict.fromkeys(looks.decided(at_work), look)
        if not (at_work := at_work - set(rested)):
            break
    study = _at(whole, look, rested, is_sequential=True)
    looks = Looks(study, looks)
    means = with_looks(looks.means[look], study)
    return Ending(study, means, looks.comparisons(means))


def _until_narrow(whole: Study, margin: float) -> Study:
    at_work, rested = set(range(len(whole.bots))), dict[int, int]()
    for look in range(1, LOOKS):
        rested |= dict.fromkeys(narrow_bots(_at(whole, look, rested), at_work, margin), look)
        if not (at_work := at_work - set(rested)):
            return _at(whole, look, rested)
    return _at(whole, LOOKS, rested)


def _at(whole: Study, look: int, rested: dict[int, int], is_sequential: bool = False) -> Study:
    """The study as the site would read it at that look."""
    assert whole.replies.stage is not None
    last = [rested.get(bot, look) for bot in range(len(whole.bots))]
    seen = whole.replies.stage <= np.array(last)[whole.replies.bot]
    replies = Replies(**{name: column[seen] for name, column in vars(whole.replies).items() if column is not None})
    bots = [
        replace(bot, look=last[at] if is_sequential else None, rests=at in rested) for at, bot in enumerate(whole.bots)
    ]
    votes = settling.chosen(whole.votes, np.isin(whole.votes.item, replies.item))
    return replace(whole, bots=bots, replies=replies, votes=votes, looks_taken=look)
