"""Every number that Turnmark reports about a study, ready for JSON. docs/methods.md lists the keys."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from evaluation import ssa
from evaluation.agreement import agreement
from evaluation.comparison import CORRECTION, compare, six_digits
from evaluation.design import Design, infer_design
from evaluation.intervals import Estimate, difference_interval, mean_interval
from evaluation.judged import judged_results
from evaluation.looks import Looks, with_looks
from evaluation.metric_means import bot_figures, describe, named_metrics
from evaluation.pairing import frames
from evaluation.pairwise import pairwise_results
from evaluation.perplexity import common_unit, perplexity_source
from evaluation.sequential import LOOKS
from evaluation.settling import fewest_votes
from evaluation.study import UNKNOWN_RATER, Recheck, Study
from evaluation.targets import rating_targets, target_name
from evaluation.tracking import correlation_rows
from evaluation.variance import Means

Report = dict[str, Any]


def build_report(study: Study) -> Report:
    design = infer_design(study)
    layout, votes, scores = design.layout, design.votes, _scores(study, design)
    rated, figures = rating_targets(study), bot_figures(study)
    ratings = {name: with_looks(target.means, study) for name, target in rated.items()}
    targets = scores.means | ratings
    labels = np.bincount(layout.bot[layout.row], minlength=layout.bots)
    bots: list[dict[str, Any]] = [
        {
            "name": bot.name,
            "turns": int(layout.rows[index]),
            "labels": int(labels[index]),
            **_intervals(scores, index),
            "specific_missing": int(scores.specific_missing[index]),
            "ratings": {name: mean_interval(means, index) for name, means in ratings.items()},
            "rated": {name: int(means.layout.rows[index]) for name, means in ratings.items()},
            "metrics": figures[index],
            "perplexity_source": perplexity_source(bot),
            "stopped": bot.rests,
            "chats": bot.chats,
            "abandoned": bot.abandoned,
            "failures": bot.failures,
            "cut_off": bot.cut_off,
        }
        for index, bot in enumerate(study.bots)
    ]
    of_pairs = [study.preferences.rater] if study.preferences else []
    raters = np.concatenate([votes.rater, *(given.rater for given in study.ratings.values()), *of_pairs])
    return {
        "campaign": {"slug": study.slug, "name": study.name},
        "simulated": study.simulated,
        "protocol": _protocol(design.protocol, study.live),
        **_voting(study, design, scores),
        "settling": _settling(design),
        "looks": _looks(study),
        "is_mean_vote": study.vote_rule == "mean",
        "dawid_skene": _weighing(scores) if study.vote_rule == "dawid_skene" else None,
        "labels": len(votes.item),
        "raters": len(np.unique(raters[raters != UNKNOWN_RATER])),
        "unknown_raters": bool((raters == UNKNOWN_RATER).any()),
        "perplexity_unit": common_unit(study.bots),
        "questions": {
            target_name(name): {"per": "conversation" if of.turn is None else "turn", "is_share": of.is_share}
            for name, of in sorted(study.ratings.items())
        },
        "metrics": {name: describe(metric) for name, metric in named_metrics(study).items()},
        "bots": bots,
        "exclusions": _exclusions(study),
        "agreement": {
            "sensible": agreement(votes.item, np.where(design.is_unconditional, votes.sensible, np.nan)),
            "specific": agreement(votes.item, np.where(design.is_unconditional, scores.specific, np.nan)),
        },
        "correction": CORRECTION,
        "comparisons": [row for target, means in targets.items() for row in _comparisons(study, target, means)],
        "judged": judged_results(study, design, scores),
        "pairwise": pairwise_results(study),
        "rechecks": [_recheck(study, recheck) for recheck in study.rechecks],
        "correlations": correlation_rows(frames(study, design, scores, rated, figures)),
    }


def target_estimate(bot: dict[str, Any], target: str) -> Estimate | None:
    """A reported bot's score or rating."""
    return bot[target] if target in ssa.TARGETS else bot["ratings"][target]


def correlation_row(report: Report, metric: str, target: str, level: str) -> dict[str, Any] | None:
    wanted = (metric, target, level)
    return next((row for row in report["correlations"] if (row["metric"], row["target"], row["level"]) == wanted), None)


def _scores(study: Study, design: Design) -> ssa.Scores:
    scores = ssa.score(design, study.vote_rule)
    return replace(scores, means={target: with_looks(means, study) for target, means in scores.means.items()})


def _comparisons(study: Study, target: str, means: Means) -> list[dict[str, Any]]:
    if target == "ssa" and any(means.looks):
        return Looks(study).comparisons(means)
    return compare(target, means, [bot.name for bot in study.bots])


def _looks(study: Study) -> dict[str, Any] | None:
    bots = [{"name": bot.name, "look": bot.look, "stopped": bot.rests} for bot in study.bots if bot.look]
    return {"taken": study.looks_taken, "of": LOOKS, "bots": bots} if bots else None


def _settling(design: Design) -> dict[str, int] | None:
    if not (raters := design.settled_of):
        return None
    return {"raters": raters, "first": fewest_votes(raters), "unsettled": ssa.unsettled(design, raters)}


def _recheck(study: Study, recheck: Recheck) -> dict[str, Any]:
    """By the mean vote, which is the steadiest, and is fair to replies that still lack some of their votes."""
    design = infer_design(replace(study, bots=study.bots[:1] * 2, replies=recheck.replies, votes=recheck.votes))
    row: dict[str, Any] = {"campaign": recheck.campaign, "replies": int(design.layout.rows[1])}
    for target, means in ssa.score(design, "mean").means.items():
        difference, p = difference_interval(means, 1, 0)
        then, now = mean_interval(means, 0), mean_interval(means, 1)
        row[target] = {"then": then, "now": now, "difference": difference, "p": p and six_digits(p)}
    return row


def _intervals(scores: ssa.Scores, bot: int) -> dict[str, Estimate | None]:
    return {target: mean_interval(means, bot) for target, means in scores.means.items()}


def _exclusions(study: Study) -> dict[str, Any] | None:
    if not (excluded := study.exclusions):
        return None
    design = infer_design(replace(study, replies=excluded.replies, votes=excluded.votes))
    scores = _scores(study, design)
    raters = [{"rater": rater, "rule": rule, "labels": count} for (rater, rule), count in excluded.labels.items()]
    return {
        "raters": sorted(raters, key=lambda row: (row["rule"], row["rater"] is None, row["rater"] or "")),
        "with_them": [{"name": bot.name, **_intervals(scores, index)} for index, bot in enumerate(study.bots)],
        "vote_rule": _voting(study, design, scores)["vote_rule"],
        "chats": excluded.chats,
    }


def _protocol(inferred: str | None, live: bool | None) -> str | None:
    """Early in a campaign, one protocol's labels can look like another's."""
    if inferred and live:
        return "interactive"
    return "third-party" if inferred == "interactive" and live is False else inferred


def _weighing(scores: ssa.Scores) -> dict[str, Any]:
    return {"used": scores.weighed is not None, **asdict(scores.weighed or ssa.Weighed(raters=0, overruled=0))}


def _voting(study: Study, design: Design, scores: ssa.Scores) -> dict[str, Any]:
    if not len(counts := design.layout.answers):
        return {"vote_rule": None, "votes_per_reply": None}
    rule = "majority" if study.vote_rule == "dawid_skene" and not scores.weighed else study.vote_rule
    return {
        "vote_rule": ssa.vote_rule(design, rule),
        "votes_per_reply": {"min": int(counts.min()), "max": int(counts.max())},
    }
