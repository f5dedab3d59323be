"""A planned study, simulated from dealing to report, to check what the plan promised."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evaluation import settling
from evaluation.looks import decided_bots
from evaluation.planning.model import PAPER, Crowd, rates
from evaluation.planning.sizing import Sizing
from evaluation.report import Report, build_report
from evaluation.sequential import LOOKS
from evaluation.simulation import voted_study
from evaluation.study import Ids, Replies, Study


def rehearse(sizing: Sizing, size: int, levels: Sequence[float], crowd: Crowd, seed: int) -> Report:
    """`levels` and `crowd` are the truth, which the plan may have got wrong."""
    study = simulate(sizing, size, levels, crowd, seed)
    return build_report(_stopped_early(study) if sizing.design.stops_early else study)


def simulate(sizing: Sizing, size: int, levels: Sequence[float], crowd: Crowd, seed: int) -> Study:
    """Chats have 7 to 14 turns. People come a few at a time, and do the task that the plan gives them."""
    rng, design = np.random.default_rng(seed), sizing.design
    bot, place = np.divmod(np.arange(len(levels) * size), size)
    stage, is_static = 1 + LOOKS * place // size, design.protocol == "contexts"
    unit = np.repeat(np.arange(len(bot)), 1 if is_static else rng.integers(7, 15, len(bot)))
    item = np.arange(len(unit))
    replies = Replies(item, bot[unit], unit, place[unit] if is_static else item, stage=stage[unit])
    if sizing.is_live:
        teams = _turn_in_line(rng, stage)[:, None] // sizing.task(size)
    else:
        teams = np.concatenate([_teams(rng, stage[:size], design.voting.raters, sizing.people(size)) for _ in levels])
    row, rater = np.repeat(item, teams.shape[1]), rng.permuted(teams[unit], axis=1).ravel()
    truth = [rates(level, crowd, PAPER) for level in levels]
    study = voted_study(rng, truth, crowd.spread, (PAPER.raters,), replies, row, rater, int(rater.max()) + 1)
    if design.settles:
        votes = settling.chosen(study.votes, settling.is_needed(study.votes, design.voting.raters))
        study = replace(study, votes=votes, settled_of=design.voting.raters)
    return replace(study, vote_rule=design.voting.rule)


def _turn_in_line(rng: np.random.Generator, stage: Ids) -> Ids:
    return np.argsort(np.argsort(stage + rng.random(len(stage))))


def _teams(rng: np.random.Generator, stage: Ids, raters: int, people: float) -> Ids:
    """[units, raters]. Each seat is filled by its own people, one after another, so nobody sits twice in a team."""
    seats = np.array_split(np.arange(round(people)), raters)
    return np.stack([theirs[_turn_in_line(rng, stage) * len(theirs) // len(stage)] for theirs in seats], axis=1)


def _stopped_early(study: Study) -> Study:
    """The looks that the site takes."""
    replies, rested = study.replies, dict[int, int]()
    for look in range(1, LOOKS + 1):
        last = np.array([rested.get(bot, look) for bot in range(len(study.bots))])
        seen = replies.stage <= last[replies.bot]
        now = replace(
            study,
            replies=Replies(**{name: column[seen] for name, column in vars(replies).items() if column is not None}),
            bots=[replace(bot, look=int(last[at]), rests=at in rested) for at, bot in enumerate(study.bots)],
            looks_taken=look,
        )
        if look < LOOKS:
            rested |= dict.fromkeys(decided_bots(now, set(range(len(last))) - set(rested)), look)
        if len(rested) == len(last):
            return replace(now, bots=[replace(bot, rests=True) for bot in now.bots])
    return now
