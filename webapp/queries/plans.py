"""A plan, at the site's own pace of work and with a pilot's variances."""

import math
from dataclasses import asdict
from typing import Any

from evaluation.planning import Scale
from evaluation.planning.brief import SCALES, Brief, Pace
from evaluation.planning.model import ONE_VOTE, Crowd, level_of, ssa_of
from evaluation.planning.pilot import Pilot, fit_pilot
from evaluation.planning.plan import Plan, build_plan
from evaluation.simulation import DBDC3_LIKE, MEENA_LIKE
from evaluation.study import Study
from webapp import plan_text
from webapp.marketplaces.money import cents_in, written
from webapp.plan_spec import HIGHEST_SSA, LOWEST_SSA, USUAL_BASELINE, PlanSpec
from webapp.queries import instructions

SPREADS = {"dbdc3": DBDC3_LIKE, "meena": MEENA_LIKE}


def plan_for(spec: PlanSpec, study: Study | None) -> Plan:
    """`study` is the pilot's."""
    pilot = fit_pilot(study, spec.protocol, SPREADS[spec.variances]) if study else None
    brief = brief_of(spec, pilot)
    plan: Plan = build_plan(brief) | {
        "asked": spec.model_dump(),
        "variances": {name: round(deviation, 3) for name, deviation in asdict(brief.crowd.spread).items()},
        "pilot": _facts(pilot, study) if pilot and study else None,
    }
    for row in plan["designs"]:
        cents = row.pop("cents")
        row["money"] = cents and {name: written(amount) for name, amount in cents.items()}
        if row["task"]:
            row["task"]["pay"] = written(row["task"].pop("cents"))
        row["remark"] = plan_text.remark(plan, row)
    return plan | {"advice": plan_text.advice(plan), "notes": plan_text.notes(plan)}


def brief_of(spec: PlanSpec, pilot: Pilot | None = None) -> Brief:
    scale: Scale = spec.scale or ("mean" if spec.protocol == "chat" else "majority")
    pace = Pace(
        start=instructions.SECONDS_TO_READ + spec.onboarding * instructions.SECONDS_FOR_ONBOARDING,
        item=instructions.SECONDS_FOR_AN_ITEM,
        exchange=instructions.SECONDS_FOR_AN_EXCHANGE,
        items_for_a_gold_slot=instructions.ITEMS_FOR_A_GOLD_SLOT if spec.gold else math.inf,
    )
    return Brief(
        difference=spec.difference / 100,
        baseline=_baseline(spec, pilot, scale) / 100,
        scale=scale,
        protocol=spec.protocol,
        crowd=pilot.crowd if pilot else Crowd(SPREADS[spec.variances]),
        pace=pace,
        power=spec.power / 100,
        bots=spec.bots,
        pool=spec.pool,
        available=spec.available,
        mean_raters=spec.mean_raters,
        items_per_participant=spec.items_per_participant,
        conversations_per_participant=spec.conversations_per_participant,
        turns=spec.turns,
        cents_an_hour=cents_in(spec.pay_per_hour),
        fee=spec.fee / 100,
    )


def _baseline(spec: PlanSpec, pilot: Pilot | None, scale: Scale) -> float:
    """By default the two bots lie either side of the pilot's average."""
    if spec.baseline is not None:
        return spec.baseline
    baseline: float = USUAL_BASELINE
    if pilot:
        level = level_of(pilot.mean_vote, pilot.crowd, ONE_VOTE)
        baseline = round(100 * ssa_of(level, pilot.crowd, SCALES[scale]) - spec.difference / 2)
    return min(max(baseline, LOWEST_SSA), HIGHEST_SSA - spec.difference)


def _facts(pilot: Pilot, study: Study) -> dict[str, Any]:
    counts = {"labels": pilot.labels, "raters": pilot.raters}
    return {"slug": study.slug, "simulated": study.simulated, **counts, "assumed": pilot.assumed}
