"""What the logit model of simulation.py says about a bot's score, by quadrature instead of by drawing.

A vote is one of three answers: not sensible, only sensible, or specific too. They count 0, 1/2 and 1 towards SSA.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal

import numpy as np
from numpy.polynomial.hermite_e import hermegauss, hermevander
from scipy.special import expit, factorial

from evaluation.bisection import narrowed
from evaluation.settling import votes_wanted
from evaluation.simulation import Spread
from evaluation.ssa import majority
from evaluation.study import Values

NODES, WEIGHTS = hermegauss(40)
WEIGHTS /= WEIGHTS.sum()
DEGREES = np.arange(1, 16)
_HERMITE = WEIGHTS[:, None] * hermevander(NODES, DEGREES[-1])[:, 1:] / np.sqrt(factorial(DEGREES))


@dataclass(frozen=True)
class Voting:
    rule: Literal["majority", "mean"]
    raters: int


PAPER, ONE_VOTE = Voting("majority", 5), Voting("mean", 1)


@dataclass(frozen=True)
class Crowd:
    spread: Spread
    step: float = 0  # a bot's intercept for "specific", less that for "sensible"; 0 gives about the paper's gap

    @property
    def of_reply(self) -> float:
        return math.hypot(self.spread.context, self.spread.reply, self.spread.chat)

    @property
    def of_person(self) -> float:
        return math.hypot(self.spread.rater, self.spread.rater_by_bot)


@dataclass(frozen=True)
class Moments:
    """Of a reply's score. The arrays are `coefficients` of its mean, as a function of one effect."""

    mean: float
    variance: float
    votes: float  # that it takes on average to settle both majorities
    by_unit: Values  # of the effect that a context or a chat shares
    by_person: Values  # of a person's effect, as if they gave every vote and their pulls added up
    sitting: float  # the variance that its raters add to every turn of a chat alike
    pulls: float  # the sum of its votes' squared pulls, as ssa.py measures them


def coefficients(values: Values) -> Values:
    """A function at NODES, in Hermite polynomials without the constant. Their squares add up to its variance."""
    return values @ _HERMITE


def covariance(products: Values, correlation: float) -> float:
    """Of two functions of correlated normal effects, from the products of their coefficients (Mehler's formula)."""
    return float(products @ correlation**DEGREES)


def level_of(ssa: float, crowd: Crowd, voting: Voting) -> float:
    """The intercept of a bot with this expected SSA. It is the bot itself, whichever way its votes are counted."""
    return sum(narrowed(lambda level: ssa_of(level, crowd, voting) < ssa, -60, 60, steps=30)) / 2


def ssa_of(level: float, crowd: Crowd, voting: Voting) -> float:
    return sum(rates(level, crowd, voting)) / 2


def rates(level: float, crowd: Crowd, voting: Voting) -> tuple[float, float]:
    """Expected sensibleness and specificity."""
    answers = _answers(level + crowd.of_reply * NODES[:, None] + crowd.of_person * NODES, crowd) @ WEIGHTS
    ballots = _ballots(voting)
    sensible, specific = ballots.scores @ _chances(ballots.counts, answers) @ WEIGHTS
    return float(sensible), float(specific)


def moments(level: float, crowd: Crowd, voting: Voting, of_unit: float) -> Moments:
    """`of_unit` is the standard deviation of the context's or the chat's effect. Axes are unit, reply, person."""
    of_rest = math.sqrt(max(0, crowd.of_reply**2 - of_unit**2))
    effects = of_unit * NODES[:, None, None] + of_rest * NODES[:, None] + crowd.of_person * NODES
    by_person = _answers(level + effects, crowd)
    answers, ballots = by_person @ WEIGHTS, _ballots(voting)
    scores, chances = ballots.scores.mean(axis=0), _chances(ballots.counts, answers)
    by_unit = np.tensordot(scores, chances, 1) @ WEIGHTS
    overall, mean = chances @ WEIGHTS @ WEIGHTS, float(by_unit @ WEIGHTS)

    given_first = np.tensordot(ballots.first * scores, _chances(ballots.counts - ballots.first.T, answers), 1)
    pulls = voting.raters * np.einsum("aur,aurp->up", given_first * WEIGHTS, by_person)
    return Moments(
        mean=mean,
        variance=float(overall @ scores**2 - mean**2),
        votes=float(overall @ ballots.needed),
        by_unit=coefficients(by_unit),
        by_person=coefficients(WEIGHTS @ pulls),
        sitting=float(WEIGHTS @ (coefficients(pulls) ** 2).sum(axis=1)) / voting.raters,
        pulls=voting.raters * float(overall @ ballots.pull**2 - (overall @ ballots.pull) ** 2),
    )


def _answers(effects: Values, crowd: Crowd) -> Values:
    sensible, specific = expit(effects), expit(effects + crowd.step)
    return np.stack([1 - sensible, sensible * (1 - specific), sensible * specific])


def _chances(counts: Values, answers: Values) -> Values:
    return np.exp(np.tensordot(counts, np.log(np.maximum(answers, 1e-300)), 1))


@dataclass(frozen=True)
class _Ballots:
    """Every sequence of answers that a reply can get."""

    counts: Values  # [ballots, 3]
    first: Values  # [3, ballots], 1 at the first vote's answer
    scores: Values  # [2, ballots], for each question
    needed: Values  # the votes that settle it
    pull: Values  # the last vote's, on SSA


@cache
def _ballots(voting: Voting) -> _Ballots:
    raters = voting.raters
    votes = np.array(list(product(range(3), repeat=raters)))
    yeses = np.stack([votes >= 1, votes == 2]).cumsum(axis=2)
    given = np.arange(1, raters + 1)
    is_open = votes_wanted(raters, given, *yeses) > given
    yes, before = yeses[..., -1], yeses[..., -1] - [votes[:, -1] >= 1, votes[:, -1] == 2]
    if voting.rule == "mean":
        scores, without = yes / raters, before / raters
    else:
        scores, without = majority(yes, given[-1:]), majority(before, given[-1:] - 1)
    answers, pull = np.eye(3)[votes], (scores - without).mean(axis=0)
    return _Ballots(answers.sum(axis=1), answers[:, 0].T, scores, 1.0 + is_open.sum(axis=1), pull)
