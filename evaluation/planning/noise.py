"""The variance that the report will find for the difference between two bots.

    V = unit / n + (main - shared) / G - main / (k n) + (main + shared / (B - 1)) var(s) / (G s^2)

for B bots with n contexts or chats each, k raters a reply, and G people, who each see s = k n / G of a bot's.
A person's strictness cancels where they label both bots equally often. What is left is their liking for one bot,
which only more people can average out.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

from evaluation.planning import Protocol
from evaluation.planning.model import Crowd, Voting, covariance, moments
from evaluation.settling import fewest_votes

NORMAL = NormalDist()
LENGTH_SPREAD = 0.05  # the variance of a chat's length over its squared mean, as for 7 to 14 turns


@dataclass(frozen=True)
class Noise:
    protocol: Protocol
    raters: int
    scores: tuple[float, float]  # the two bots' expected SSA, by this way of voting
    votes: float  # on a reply, if labelling stops once it is settled
    unit: float  # the variance of the difference from one context, or from one chat of each, with new raters
    main: float  # the variance of a person's pull on one bot, plus that on the other
    shared: float  # twice the covariance of those pulls
    pulls: float  # the squared pulls in one unit, from which the report estimates the raters' part

    def variance(self, size: float, people: float, bots: int, settles: bool) -> float:
        share = self.raters * size / people  # of one bot's contexts or chats, for one person
        # Replies are dealt from the bot that the person has seen least. A live chat goes to whichever is behind.
        unevenness = share * (1 - 1 / bots) if self.protocol == "chat" else share % 1 * (1 - share % 1)
        of_raters = (self.main - self.shared) / people - self.main / (self.raters * size)
        of_raters += (self.main + self.shared / (bots - 1)) * unevenness / (people * share**2)
        if self.protocol == "chat":
            return self.unit / size + of_raters
        # The report never takes that part below 0, so the error of its estimate raises it on average.
        weight = self.raters / fewest_votes(self.raters) if settles else 1
        error = max(weight * self.pulls / size * math.sqrt(2 / people), 1e-30)
        z = of_raters / error
        return self.unit / size + error * (z * NORMAL.cdf(z) + NORMAL.pdf(z))


def noise_of(levels: tuple[float, float], crowd: Crowd, voting: Voting, protocol: Protocol, turns: float) -> Noise:
    of_unit = crowd.spread.context if protocol == "contexts" else crowd.spread.chat
    a, b = both = [moments(level, crowd, voting, of_unit) for level in levels]
    unit, pulls = a.variance + b.variance, a.pulls + b.pulls
    if protocol == "contexts":
        unit -= 2 * covariance(a.by_unit * b.by_unit, 1)
    else:
        of_chat = sum(covariance(bot.by_unit**2, 1) + bot.sitting for bot in both)
        unit = (unit - of_chat) / turns + of_chat * (1 + LENGTH_SPREAD)
        pulls = pulls / turns + (a.sitting + b.sitting) * (1 - 1 / turns)
    alike = (crowd.spread.rater / crowd.of_person) ** 2 if crowd.of_person else 1
    main = sum(covariance(bot.by_person**2, 1) for bot in both)
    shared = 2 * covariance(a.by_person * b.by_person, alike)
    return Noise(protocol, voting.raters, (a.mean, b.mean), (a.votes + b.votes) / 2, unit, main, shared, pulls)
