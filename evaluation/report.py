"""Every number that Turnmark reports about a study, ready for JSON. docs/methods.md lists the keys."""

from typing import Any

import numpy as np

from evaluation import ssa
from evaluation.agreement import agreement
from evaluation.comparison import CORRECTION, compare
from evaluation.correlation import correlate
from evaluation.design import infer_design
from evaluation.intervals import Estimate, mean_interval
from evaluation.perplexity import common_unit, perplexity_metrics, perplexity_source
from evaluation.ratings import mean_ratings
from evaluation.study import UNKNOWN_RATER, Ids, Study

Report = dict[str, Any]


def build_report(study: Study) -> Report:
    design = infer_design(study)
    layout, votes, scores = design.layout, design.votes, ssa.score(design)
    ratings = {
        # Targets share one namespace, so a rating may not take a score's name.
        f"{name} (rating)" if name in ssa.TARGETS else name: mean_ratings(study.ratings[name], len(study.bots))
        for name in sorted(study.ratings)
    }
    targets = scores.means | ratings
    unit = common_unit(study.bots)
    labels = np.bincount(layout.bot[layout.row], minlength=layout.bots)
    bots: list[dict[str, Any]] = [
        {
            "name": bot.name,
            "turns": int(layout.rows[index]),
            "labels": int(labels[index]),
            **{target: mean_interval(means, index) for target, means in scores.means.items()},
            "specific_missing": int(scores.specific_missing[index]),
            "ratings": {name: mean_interval(means, index) for name, means in ratings.items()},
            "rated": {name: int(means.layout.rows[index]) for name, means in ratings.items()},
            "metrics": perplexity_metrics(bot, unit),
            "perplexity_source": perplexity_source(bot),
            "chats": bot.chats,
            "abandoned": bot.abandoned,
            "failures": bot.failures,
            "cut_off": bot.cut_off,
        }
        for index, bot in enumerate(study.bots)
    ]
    names = [bot.name for bot in study.bots]
    raters = np.concatenate([votes.rater, *(given.rater for given in study.ratings.values())])
    return {
        "campaign": {"slug": study.slug, "name": study.name},
        "simulated": study.simulated,
        "protocol": _protocol(design.protocol, study.live),
        **_voting(layout.answers),
        "labels": len(votes.item),
        "raters": len(np.unique(raters[raters != UNKNOWN_RATER])),
        "unknown_raters": bool((raters == UNKNOWN_RATER).any()),
        "perplexity_unit": unit,
        "bots": bots,
        "agreement": {
            "sensible": agreement(votes.item, votes.sensible),
            "specific": agreement(votes.item, scores.specific),
        },
        "correction": CORRECTION,
        "comparisons": [row for target, means in targets.items() for row in compare(target, means, names)],
        "correlations": _correlations(bots, "perplexity", list(targets)),
    }


def target_estimate(bot: dict[str, Any], target: str) -> Estimate | None:
    """A reported bot's score or rating."""
    return bot[target] if target in ssa.TARGETS else bot["ratings"][target]


def _protocol(inferred: str | None, live: bool | None) -> str | None:
    """Early in a campaign, one protocol's labels can look like another's."""
    if inferred and live:
        return "interactive"
    return "third-party" if inferred == "interactive" and live is False else inferred


def _voting(counts: Ids) -> dict[str, Any]:
    if not len(counts):
        return {"vote_rule": None, "votes_per_reply": None}
    fewest, most = int(counts.min()), int(counts.max())
    return {
        "vote_rule": ssa.vote_rule(fewest, most, any_even=bool((counts % 2 == 0).any())),
        "votes_per_reply": {"min": fewest, "max": most},
    }


def _correlations(bots: list[dict[str, Any]], metric: str, targets: list[str]) -> list[dict[str, Any]]:
    rows = []
    for target in targets:
        pairs = [(bot["metrics"][metric], target_estimate(bot, target)) for bot in bots]
        points = np.array([(x["value"], y["value"]) for x, y in pairs if x and y])
        if len(points) >= 2:
            rows.append({"metric": metric, "target": target, "level": "bot", **correlate(*points.T)})
    return rows
