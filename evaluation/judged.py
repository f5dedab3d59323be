"""The report's part on a model as judge: its own answers, and people's scores with its help."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluation import ssa
from evaluation.comparison import rows_of
from evaluation.design import Design, units_of
from evaluation.intervals import rounded
from evaluation.metrics.catalogue import JUDGE
from evaluation.powered import Powered
from evaluation.study import Ids, Judged, Study
from evaluation.variance import renumber


def judged_results(study: Study, design: Design, scores: ssa.Scores) -> dict[str, Any] | None:
    if not ((metric := study.metrics.get(JUDGE)) and (judged := metric.judged)):
        return None
    answers = dict(zip(ssa.TARGETS, (judged.sensible, judged.specific), strict=False))
    answers["ssa"] = (judged.sensible + judged.specific) / 2
    bots: list[dict[str, Any]] = [
        {
            "name": bot.name,
            "judged": int((own := judged.bot == index).sum()),
            "missing": judged.missing.get(index, 0),
            "labelled": int(design.layout.rows[index]),
            "is_random": index in judged.sampled,
            "alone": {name: rounded(given[own].mean()) if own.any() else None for name, given in answers.items()},
            **dict.fromkeys(ssa.TARGETS),
            "weights": dict.fromkeys(ssa.TARGETS),
        }
        for index, bot in enumerate(study.bots)
    ]
    comparisons = []
    if judged.sampled and design.protocol not in (None, "interactive"):
        used = np.isin(judged.bot, list(judged.sampled))
        cluster, is_labelled = _clusters(judged, design)
        for target, means in scores.means.items():
            powered = Powered(means, judged.bot[used], cluster[used], is_labelled[used], answers[target][used])
            scored = np.flatnonzero(np.isfinite(means.value)).tolist()
            for index in judged.sampled.intersection(scored):
                bots[index][target], weight = powered.score(index)
                bots[index]["weights"][target] = rounded(weight)
            # Every pair, so that Holm's correction is as strict as it is for people's labels alone.
            results = {pair: powered.difference(*pair) for pair in combinations(scored, 2)}
            rows = rows_of(target, {pair: each[0] for pair, each in results.items()}, means, [b["name"] for b in bots])
            comparisons += [row | {"weight": rounded(w)} for row, (_, w) in zip(rows, results.values(), strict=True)]
    return {"model_labelled": True, "scorer": metric.scorer, "bots": bots, "comparisons": comparisons}


def _clusters(judged: Judged, design: Design) -> tuple[Ids, NDArray[np.bool_]]:
    """Each judged reply's cluster, and whether it has labels. It joins the labelled ones of its chat or its context."""
    items, groups = design.items, design.layout.clusters
    assert items.turn is not None
    unit = renumber(units_of(renumber(judged.conversation), judged.context)[0])
    order = np.argsort(items.turn)
    row = order[np.searchsorted(items.turn, judged.turn, sorter=order).clip(max=len(order) - 1)]
    is_labelled, own = items.turn[row] == judged.turn, groups.key[groups.group][row]
    of_unit = groups.shape[1] + np.arange(unit.max(initial=-1) + 1)
    of_unit[unit[is_labelled]] = own[is_labelled]
    return np.where(is_labelled, own, of_unit[unit]), is_labelled
