"""The model's standard deviations, from how alike a pilot's votes are when they share a reply, a chat or a rater.

Each covariance between votes is turned into the variance that they share on the logit scale. That depends on the total
variance, which is solved for so that the parts add up to it.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import expit

from evaluation import ssa
from evaluation.design import infer_design
from evaluation.planning import Protocol
from evaluation.planning.model import DEGREES, NODES, WEIGHTS, Crowd, coefficients
from evaluation.records import InputError
from evaluation.simulation import Spread
from evaluation.study import UNKNOWN_RATER, Ids, Study, Values
from evaluation.variance import renumber

FEWEST = {"labels": 300, "raters": 8, "contexts or chats": 20}
FEWEST_FOR_A_BOT = 50  # labels
FEWEST_PAIRS = 100  # of votes, for a covariance
SHARED = {  # what two votes have in common, and what they don't
    "reply": (("row",), ("rater",)),
    "context": (("context",), ("bot", "rater", "chat")),
    "chat": (("chat",), ("row", "rater")),
    "sitting": (("chat", "rater"), ("row",)),
    "person": (("rater", "bot"), ("chat",)),
    "rater": (("rater",), ("bot", "context")),
}
ACROSS_BOTS = ("context", "rater")
_LEVELS = np.linspace(-30, 30, 241)
_CORRELATIONS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Pilot:
    crowd: Crowd
    mean_vote: float  # SSA, over its bots
    labels: int
    raters: int
    assumed: list[str]  # the effects that it could not measure


@dataclass(frozen=True)
class _Covariance:
    value: float
    pairs: int
    pulls: Values  # each rater's on the value


def fit_pilot(study: Study, protocol: Protocol, usual: Spread) -> Pilot:
    """`usual` stands in for what the pilot can't show."""
    if study.preferences and not len(study.votes.item):
        raise InputError(f"pilot: {study.slug} compares pairs, so it shows nothing of SSA.")
    design = infer_design(study)
    votes, layout = design.votes, design.layout
    answers = np.stack([votes.sensible, ssa.gate(votes)])[:, design.vote]
    bot = layout.bot[layout.row]
    kept = design.is_unconditional[design.vote]
    means = ssa.score(design, "mean").means["ssa"] if len(bot) else None
    scored = np.isfinite(means.value) if means else np.zeros(0, bool)
    if len(bot) and not scored.any():
        raise InputError(f"pilot: {study.slug} has no SSA, since its labels don't say whether replies are specific.")
    kept &= scored[bot] & ~np.isnan(answers[1])
    kept &= np.bincount(bot[kept], minlength=layout.bots)[bot] >= FEWEST_FOR_A_BOT
    row, vote, bot, answers = layout.row[kept], design.vote[kept], bot[kept], answers[:, kept]
    rater = votes.rater[vote]
    rater = np.where(rater == UNKNOWN_RATER, len(rater) + vote, renumber(rater))
    bots = np.unique(bot)
    labels, raters = len(np.unique(vote)), len(np.unique(rater))
    _check_amounts(study.slug, [labels, raters, int(layout.units[bots].max(initial=0))])
    assert means

    rates = np.array([answers[:, bot == each].mean(axis=1) for each in bots])
    residuals = answers.mean(axis=0) - rates.mean(axis=1)[renumber(bot)]
    context = study.replies.context[np.isin(study.replies.item, study.votes.item[~np.isnan(study.votes.sensible)])]
    keys = {"row": row, "bot": bot, "rater": rater, "chat": design.items.conversation[row], "context": context[row]}
    # Measuring from each bot's own mean takes the means' covariance off every product.
    found = _covariances(residuals, keys, (means.of_clusters + means.of_raters)[np.ix_(bots, bots)])
    _check_suits(study.slug, protocol, found)
    if not residuals.any():
        raise InputError(f"pilot: each bot in {study.slug} got the same answer every time, so it shows no variance.")

    low, high = 0.05, 7.0
    for _ in range(14):
        total = (low + high) / 2
        crowd = _crowd_at(total, rates, found, usual, float(residuals.var()))
        # No part can pass the total, so one that equals it has been cut short.
        low, high = (total, high) if math.hypot(crowd.of_reply, crowd.of_person) > 0.999 * total else (low, total)
    return Pilot(crowd, float(rates.mean()), labels, raters, _assumed(set(found), protocol))


def _check_amounts(slug: str, counts: list[int]) -> None:
    if any(count < fewest for count, fewest in zip(counts, FEWEST.values(), strict=True)):
        has, needs = (", ".join(map("{:,} {}".format, each, FEWEST)) for each in (counts, FEWEST.values()))
        raise InputError(
            f"pilot: {slug} has too little data. It has {has}; a pilot needs {needs}. Only bots with "
            f"{FEWEST_FOR_A_BOT} labels count, and not the votes that only a disputed reply got."
        )


def _check_suits(slug: str, protocol: Protocol, found: dict[str, _Covariance]) -> None:
    if protocol != "chat" and "reply" not in found:
        raise InputError(f"pilot: too few of {slug}'s replies have two raters, so it can't show what more would add.")
    if protocol != "contexts" and not found.keys() & {"chat", "sitting"}:
        raise InputError(f"pilot: {slug} has too few chats with several labelled turns to plan for whole chats.")


def _assumed(found: set[str], protocol: Protocol) -> list[str]:
    of_chat = "chat" in found or ("sitting" in found and bool(found & {"person", "rater"}))
    is_measured = {
        "context": "context" in found or protocol != "contexts",
        "reply": "reply" in found,
        "chat": of_chat,
        "rater": bool(found & {"person", "rater"}) or {"sitting", "chat"} <= found,
        "rater_by_bot": {"person", "rater"} <= found,
    }
    return [name for name, measured in is_measured.items() if not measured]


def _covariances(residuals: Values, keys: dict[str, Ids], of_means: Values) -> dict[str, _Covariance]:
    """Sums over the pairs that share some keys and differ in others, by inclusion and exclusion."""
    keys, sums = {name: renumber(ids) for name, ids in keys.items()}, dict[frozenset[str], Values]()
    both = residuals, np.ones(len(residuals))

    def over_pairs(names: frozenset[str]) -> Values:
        """For each rater, the sum of their votes' products with others, and how many there are."""
        if names not in sums:
            group = np.zeros(len(residuals), np.int64)
            for name in names:
                group = renumber(group * len(group) + keys[name])
            sums[names] = np.array([np.bincount(keys["rater"], of * np.bincount(group, of)[group]) for of in both])
        return sums[names]

    found, bots = {}, len(of_means)
    for name, (same, different) in SHARED.items():
        subsets = [subset for size in range(len(different) + 1) for subset in combinations(different, size)]
        sum_of, count_of = np.sum([(-1) ** len(subset) * over_pairs(frozenset(same + subset)) for subset in subsets], 0)
        if (pairs := count_of.sum()) >= 2 * FEWEST_PAIRS:
            mean, own = sum_of.sum() / pairs, np.trace(of_means)
            lost = (of_means.sum() - own) / (bots * (bots - 1)) if name in ACROSS_BOTS else own / bots
            found[name] = _Covariance(float(mean + lost), int(pairs) // 2, (sum_of - mean * count_of) / pairs)
    return found


def _crowd_at(total: float, rates: Values, found: dict[str, _Covariance], usual: Spread, of_vote: float) -> Crowd:
    """The parts, if `total` were the standard deviation of all effects together."""
    steps, by_bot = zip(*(_bot_at(total, *rate) for rate in rates), strict=True)
    each, bots = np.array(by_bot), len(rates)
    within = (each**2).mean(axis=0)
    across = (each.sum(axis=0) ** 2 - bots * within) / max(1, bots * (bots - 1))
    powers = _CORRELATIONS[:, None] ** DEGREES

    def shared(name: str, more: float = 0) -> float:
        curve = np.maximum.accumulate(powers @ (across if name in ACROSS_BOTS else within))
        return total**2 * float(np.interp(found[name].value + more, curve, _CORRELATIONS))

    parts = {name: shared(name) for name in found}
    by_bot_variance = usual.rater_by_bot**2
    if {"person", "rater"} <= parts.keys():
        # A small pilot sees little of this, and it sizes the pool. So the usual value counts too, give or take itself.
        same, other = found["person"], found["rater"]
        error = max(of_vote * math.sqrt(1 / same.pairs + 1 / other.pairs), math.dist(same.pulls, other.pulls))
        error = (shared("person", error) - shared("person", -error)) / 2 or math.inf
        trust = by_bot_variance**2 / (by_bot_variance**2 + error**2)
        least = by_bot_variance * math.sqrt(1 - trust) / 2  # half of what is still unknown, since it can't be below 0
        by_bot_variance = max(least, by_bot_variance + trust * (parts["person"] - parts["rater"] - by_bot_variance))
    return Crowd(_spread(parts, by_bot_variance, usual), float(np.median(steps)))


def _bot_at(total: float, sensible: float, specific: float) -> tuple[float, Values]:
    """The step between a bot's intercepts, and the coefficients of its expected vote."""
    chances = expit(_LEVELS[:, None] + total * NODES)
    a = np.interp(sensible, chances @ WEIGHTS, _LEVELS)
    first = expit(a + total * NODES)
    b = np.interp(specific, chances @ (first * WEIGHTS), _LEVELS)
    return float(np.clip(b - a, -10, 10)), coefficients(first * (1 + expit(b + total * NODES)) / 2)


def _spread(parts: dict[str, float], by_bot: float, usual: Spread) -> Spread:
    """From the variances that votes share. A sitting shares the person's and the chat's."""
    if "person" in parts:
        person = parts["person"]
    elif "rater" in parts:
        person = parts["rater"] + by_bot
    elif "sitting" in parts:
        person = max(0, parts["sitting"] - parts.get("chat", usual.chat**2))
    else:
        person = usual.rater**2 + by_bot
    chat = parts.get("chat", max(0, parts["sitting"] - person) if "sitting" in parts else usual.chat**2)
    of_turn = usual.context**2 + usual.reply**2
    reply = parts.get("reply", chat + of_turn)
    context = min(reply, parts.get("context", max(0, reply - chat) * usual.context**2 / of_turn))
    chat = min(chat, reply - context)
    person = max(by_bot, person)  # raters who seem alike must not make any pool enough
    variances = context, reply - context - chat, person - by_bot, chat, by_bot
    return Spread(*(math.sqrt(max(0, variance)) for variance in variances))
