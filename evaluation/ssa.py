"""Sensibleness, specificity and their average (Adiwardana et al. 2020, arXiv 2001.09977).

Each vote is gated, each reply takes the majority per question, and a bot's score is the mean over its replies.
The mean vote, or Dawid and Skene's rule in weighing.py, may take the majority's place.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evaluation.design import Design
from evaluation.records import VoteRule
from evaluation.settling import fewest_votes, votes_wanted
from evaluation.study import Ids, Values, Votes
from evaluation.variance import Layout, Means, bot_means, estimate_means, renumber, totals
from evaluation.weighing import Weighing, can_weigh

TARGETS = ("sensibleness", "specificity", "ssa")
MAX_UNDECIDED = 0.01  # the share of a bot's replies whose majority may hang on missing answers
_TIES = ", a tie counting half"


@dataclass(frozen=True)
class Weighed:
    raters: int  # those who have a weight of their own
    overruled: int  # replies with an answer against their majority


@dataclass(frozen=True)
class Scores:
    means: dict[str, Means]
    specific: Values  # for each vote, gated; NaN where it is missing or no bot's specificity rests on it
    specific_missing: Ids  # for each bot, labels that say "sensible" and lack the answer that others have
    weighed: Weighed | None  # None where the scores are majorities


def score(design: Design, rule: VoteRule = "majority", values_only: bool = False) -> Scores:
    """`values_only` saves the time of refitting, and so leaves the variances incomplete."""
    layout, votes = design.layout, design.votes
    specific = gate(votes)
    answers = specific[design.vote]
    missing = np.isnan(answers)
    asked = not np.isnan(votes.specific).all()
    sensible = votes.sensible[design.vote]
    scored = asked & _has_specificity(layout, sensible, answers)

    if rule == "mean":
        first, second = _mean_votes(design, sensible), _mean_votes(design, _filled_in(layout, sensible, answers))
    else:  # half a vote each way is an abstention
        first, second = _majorities(design, sensible), _majorities(design, np.where(missing, 0.5, answers))
    both = (first[0] + second[0]) / 2, (first[1] + second[1]) / 2
    majorities, pulls = zip(first, second, both, strict=True)
    weighing = Weighing(design, specific) if rule == "dawid_skene" and can_weigh(design) else None
    # Under Dawid and Skene's rule too, the pulls on the majority show the raters' habits.
    means = {
        target: estimate_means(layout, scores, pull, is_share=True, by_rater=design.protocol == "interactive")
        for target, scores, pull in zip(TARGETS, weighing.scores if weighing else majorities, pulls, strict=True)
    }
    if weighing and not values_only:
        for target, added in zip(TARGETS, weighing.added_covariances(), strict=True):
            means[target] = replace(means[target], of_raters=means[target].of_raters + added)
    for target in ("specificity", "ssa"):
        means[target] = replace(means[target], value=np.where(scored, means[target].value, np.nan))

    answer_bot = layout.bot[layout.row]
    used = np.zeros(len(specific), dtype=bool)
    used[design.vote[scored[answer_bot]]] = True
    gaps = np.bincount(answer_bot[missing & asked], minlength=layout.bots)
    weighed = None
    if weighing:
        against = [abs(ours - theirs) == 1 for ours, theirs in zip(weighing.scores[:2], majorities, strict=False)]
        weighed = Weighed(weighing.raters, int((against[0] | (against[1] & scored[layout.bot])).sum()))
    return Scores(means, np.where(used, specific, np.nan), gaps, weighed)


def gate(votes: Votes) -> Values:
    """A reply that is not sensible is not specific, whether or not the rater was asked."""
    return np.where(votes.sensible == 0, 0.0, votes.specific)


def majority(yes: Values | Ids, votes: Ids) -> Values:
    """1 or 0, and 0.5 for a tie."""
    return (np.sign(2 * yes - votes) + 1) / 2


def unsettled(design: Design, raters: int) -> int:
    """How many replies a further vote could still change."""
    votes = design.votes
    count = np.bincount(votes.item)
    yeses = (np.bincount(votes.item, np.nan_to_num(answers)) for answers in (votes.sensible, gate(votes)))
    return int((votes_wanted(raters, count, *yeses) > count)[design.item].sum())


def vote_rule(design: Design, rule: VoteRule) -> str:
    """In words. Majorities compare only where they are of as many raters, and never with mean votes."""
    counts, full = design.layout.answers, design.settled_of
    if full and rule == "majority" and counts.max() <= full:
        return f"majority of {full} raters{_TIES if full % 2 == 0 else ''}, stopping once it is settled"
    if full and rule == "mean":
        counts = np.minimum(counts, fewest_votes(full))
    fewest, most = int(counts.min()), int(counts.max())
    if most == 1:
        return "one rater's vote"
    count = str(most) if fewest == most else f"{fewest} to {most}"
    if rule == "dawid_skene":
        return f"Dawid-Skene weighting of {count} raters"
    if rule == "mean":
        return f"mean vote of {'the first ' if full else ''}{count} raters"
    return f"majority of {count} raters{_TIES if (counts % 2 == 0).any() else ''}"


def _majorities(design: Design, answers: Values) -> tuple[Values, Values]:
    """Each reply's majority, and each vote's pull: the majority, less what it would be without that vote."""
    layout = design.layout
    yes = totals(layout.row, answers, len(layout.bot))
    scores = majority(yes, layout.answers)
    pulls = scores[layout.row] - majority(yes[layout.row] - answers, layout.answers[layout.row] - 1)
    # The usual pull depends on the bot and on the number of votes. Only what departs from it is the rater's own.
    alike = renumber(layout.answers * layout.bots + layout.bot)[layout.row]
    if design.settled_of:  # the number of votes then follows from them, and so is the raters' doing too
        pulls, alike = pulls * _seen_weights(design, design.settled_of, answers), renumber(layout.bot)[layout.row]
    return scores, pulls - (np.bincount(alike, pulls) / np.bincount(alike))[alike]


def _seen_weights(design: Design, raters: int, answers: Values) -> Values:
    """Only a 3 to 2 vote has pulls, and stopping is sure to show one only if its first four split: 3 times in 5."""
    layout = design.layout
    early = totals(layout.row, answers * (design.place[design.vote] < raters - 1), len(layout.bot))
    weights = np.where(2 * early == raters - 1, raters / fewest_votes(raters), 0)
    was_spared = np.bincount(layout.bot, layout.answers < raters, layout.bots)[layout.bot] > 0  # or its bot shows all
    return np.where((layout.answers == raters) & (raters % 2 == 1) & was_spared, weights, 1)[layout.row]


def _mean_votes(design: Design, answers: Values) -> tuple[Values, Values]:
    """Each reply's mean vote. One of k votes y has the pull (y - p) / k."""
    layout, counts = design.layout, design.is_unconditional[design.vote]
    weights = counts / totals(layout.row, counts.astype(np.float64), len(layout.bot))[layout.row]
    scores = totals(layout.row, answers * weights, len(layout.bot))
    return scores, (answers - bot_means(layout, scores)[layout.bot[layout.row]]) * weights


def _filled_in(layout: Layout, sensible: Values, specific: Values) -> Values:
    """A missing answer counts as the bot's usual one after "sensible"."""
    bot, given = layout.bot[layout.row], (sensible == 1) & ~np.isnan(specific)
    usual = totals(bot[given], specific[given], layout.bots) / np.bincount(bot[given], minlength=layout.bots).clip(1)
    return np.where(np.isnan(specific), usual[bot], specific)


def _has_specificity(layout: Layout, sensible: Values, specific: Values) -> NDArray[np.bool_]:
    """Whether each bot's missing answers are too few to matter.

    Only a "sensible" label can lack one, so scoring the complete labels alone would drag specificity down.
    """
    rows, missing = len(layout.bot), np.isnan(specific)
    yes, gaps = totals(layout.row, np.nan_to_num(specific), rows), np.bincount(layout.row[missing], minlength=rows)
    undecided = majority(yes, layout.answers) != majority(yes + gaps, layout.answers)
    answered = np.bincount(layout.bot[layout.row[~missing & (sensible == 1)]], minlength=layout.bots) > 0
    return bot_means(layout, undecided.astype(np.float64)) <= np.where(answered, MAX_UNDECIDED, 0)
