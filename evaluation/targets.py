"""A study's human scores: SSA's three, then its ratings and further questions."""

from dataclasses import dataclass

import numpy as np

from evaluation import ssa
from evaluation.design import Design, Items
from evaluation.ratings import mean_ratings
from evaluation.study import Better, Study, Values
from evaluation.variance import Means


@dataclass(frozen=True)
class Target:
    means: Means
    items: Items
    answers: Values  # one for each of the items' answers; NaN where it doesn't count
    better: Better = "higher"


def score_targets(design: Design, scores: ssa.Scores) -> dict[str, Target]:
    sensible = design.votes.sensible[design.vote]
    has_specificity = ~np.isnan(scores.means["specificity"].value)[design.layout.bot]
    specific = np.where(has_specificity[design.layout.row], scores.specific[design.vote], np.nan)
    answers = dict(zip(ssa.TARGETS, (sensible, specific, (sensible + specific) / 2), strict=True))
    counts = design.is_unconditional[design.vote]
    return {name: Target(scores.means[name], design.items, np.where(counts, answers[name], np.nan)) for name in answers}


def rating_targets(study: Study) -> dict[str, Target]:
    return {
        target_name(name): Target(*mean_ratings(ratings, len(study.bots)), ratings.better)
        for name, ratings in sorted(study.ratings.items())
    }


def target_name(rating: str) -> str:
    """Targets share one namespace, so a rating may not take a score's name."""
    return f"{rating} (rating)" if rating in ssa.TARGETS else rating
