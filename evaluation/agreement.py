"""How far raters agree on a yes/no question."""

from typing import TypedDict

import numpy as np

from evaluation.intervals import rounded
from evaluation.study import Ids, Values


class Agreement(TypedDict):
    alpha: float | None
    pairs: float | None


def agreement(item: Ids, answers: Values) -> Agreement:
    """Krippendorff's alpha, and the share of agreeing rater pairs. Items are numbered from 0; NaN is no answer.

    Over the items that have m >= 2 answers, y of them yes, with n1 yeses and n0 noes in all:

        alpha = 1 - (n0 + n1 - 1) * sum [y (m - y) / (m - 1)] / (n0 n1)
        pairs = 1 - sum y (m - y) / sum [m (m - 1) / 2]

    Alpha is undefined when every answer is the same.
    """
    given = ~np.isnan(answers)
    count, yes = np.bincount(item[given]), np.bincount(item[given], answers[given])
    count, yes = count[count >= 2], yes[count >= 2]
    if not len(count):
        return {"alpha": None, "pairs": None}
    split = yes * (count - yes)
    chance = yes.sum() * (count - yes).sum()
    return {
        "alpha": rounded(1 - (count.sum() - 1) * (split / (count - 1)).sum() / chance) if chance else None,
        "pairs": rounded(1 - split.sum() / (count * (count - 1) / 2).sum()),
    }
