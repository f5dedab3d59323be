"""A plan in words: the advice that the panel shows too, and the whole of it for a terminal."""

import math
import textwrap
from itertools import pairwise
from typing import Any

import yaml

from evaluation.planning.plan import Plan
from evaluation.planning.sizing import MOST_PEOPLE, MOST_UNITS
from evaluation.render import NOTE_WIDTH

Row = dict[str, Any]
SCALES = {"majority": "the majority of five", "mean": "the mean vote"}
UNITS = {"contexts": "contexts", "recorded": "recorded chats a bot", "chat": "chats a bot"}
VARIANCES = {"dbdc3": "fitted to DBDC3's crowd", "meena": "set to agree as the Meena paper's raters did"}
EFFECTS = {
    "context": "contexts",
    "reply": "replies",
    "chat": "chats",
    "rater": "raters",
    "rater_by_bot": "raters' liking for one bot",
}
MARKS = "ABCDEFG"
PLOT_WIDTH, PLOT_STEPS = 72, 20


def _design(plan: Plan, key: str) -> Row:
    return next(row for row in plan["designs"] if row["key"] == key)


def _own(plan: Plan) -> list[Row]:
    return [row for row in plan["designs"] if row["protocol"] == plan["protocol"]]


def remark(plan: Plan, row: Row) -> str | None:
    """Why a design can't be run."""
    if row["obstacle"] == "available":
        return f"Needs more than your {plan['asked']['available']:,} {UNITS[row['protocol']]}."
    if row["obstacle"] == "task":
        return "Each person would have more to do than a campaign allows."
    if row["obstacle"] == "size":
        return f"Needs more than {MOST_UNITS:,} {UNITS[row['protocol']]}."
    if row["obstacle"] == "pool":
        fewest = f"at least {row['fewest_raters']:,}" if row["fewest_raters"] else f"over {MOST_PEOPLE:,}"
        return f"No number of labels is enough: it takes {fewest} raters."
    return None


def advice(plan: Plan) -> list[str]:
    return [_goal(plan), *(_choice(plan) if plan["recommended"] else [_refusal(plan)])]


def _goal(plan: Plan) -> str:
    given, other = plan["scale"], next(name for name in SCALES if name != plan["scale"])
    ours, theirs = plan["scales"][given], plan["scales"][other]
    return (
        f"To tell SSA {ours['baseline']:g} from {ours['baseline'] + ours['difference']:g} by {SCALES[given]}, with "
        f"{plan['asked']['power']:g}% power, among {plan['bots']} bots. By {SCALES[other]} the same two bots score "
        f"{theirs['baseline']:.1f} and {theirs['baseline'] + theirs['difference']:.1f}, which is "
        f"{theirs['difference']:g} points apart. Each design is sized on its own scale, and a live chat's is the "
        "mean vote. Never compare scores across the two."
    )


def _price(plan: Plan, row: Row) -> str:
    return (
        f"{row['size']:,} {UNITS[row['protocol']]}, about {row['labels']['expected']:,} labels from "
        f"{row['participants']['expected']:,} people, for {row['money']['expected']} {plan['asked']['currency']}"
    )


def _choice(plan: Plan) -> list[str]:
    best, majority = _design(plan, plan["recommended"]), plan["recommended_majority"]
    task = f"Each person works about {best['task']['minutes']:,} minutes, for {best['task']['pay']} before fees."
    lines = [f"Recommended: {best['title']}. It takes {_price(plan, best)}. {task}"]
    if plan["pool"] and (best["usual_raters"] or 0) > plan["pool"]:
        lines.append(f"Your pool makes each task longer. With {best['usual_raters']:,} raters it takes fewer labels.")
    if majority and majority != best["key"]:
        row = _design(plan, majority)
        lines.append(f"To keep scores that compare with the paper's: {row['title']}. It takes {_price(plan, row)}.")
    return lines


def _refusal(plan: Plan) -> str:
    rows = _own(plan)
    if sized := [row for row in rows if row["obstacle"] == "available"]:
        least = min(sized, key=lambda row: row["size"])
        has = f"{plan['asked']['available']:,} {UNITS[plan['protocol']]}"
        return f"Your {has} are too few. The design that needs fewest takes {least['size']:,}: {least['title']}."
    if long := [row["usual_raters"] for row in rows if row["obstacle"] == "task"]:
        return f"A pool of {plan['pool']:,} could never finish. With {min(long):,} raters, each does an ordinary task."
    if not (limited := [row for row in rows if row["obstacle"] == "pool" and row["fewest_raters"]]):
        return "The difference is too small to detect in one campaign."
    least, best = min(limited, key=lambda row: row["fewest_raters"]), max(row["power"] for row in rows)
    why = f"power stays under {math.floor(100 * best) + 1}%, since each rater likes one bot a little better"
    return (
        f"With a pool of {plan['pool']:,}, no number of labels is enough{f': {why}' if best else ''}. It takes at "
        f"least {least['fewest_raters']:,} raters, and then very many labels. With {least['usual_raters']:,}, each "
        "does an ordinary task."
    )


def notes(plan: Plan) -> list[str]:
    asked = plan["asked"]
    share = "conversations_per_participant" if plan["protocol"] == "chat" else "items_per_participant"
    counted = [text for name, text in (("onboarding", "the lesson and test"), ("gold", "gold items")) if asked[name]]
    lines = [
        f"{share} decides how many different people a crowd campaign gets. Longer tasks mean fewer people, and "
        "so more labels. Below the fewest raters shown, no number of labels is enough.",
        f"Hours count {', '.join(['the instructions', *counted])} and the work. Money is {asked['pay_per_hour']} "
        f"{asked['currency']} an hour, and a fee of {asked['fee']:g}%. People who fail the test or are excluded come "
        "on top.",
        _source(plan),
    ]
    if plan["bots"] > 2:
        lines.append(
            f"Each pair is tested at {100 * plan['alpha']:.2g}%, the strictest step of Holm's correction. Expected "
            "figures for stopping early take each bot to be the difference from the next."
        )
    return lines


def _source(plan: Plan) -> str:
    usual = VARIANCES[plan["asked"]["variances"]]
    if not (pilot := plan["pilot"]):
        return f"Variances are {usual}. Yours may differ, and a pilot campaign measures them."
    labels = f"{pilot['labels']:,} {'simulated ' * pilot['simulated']}labels"
    assumed = "; ".join(EFFECTS[name] for name in pilot["assumed"])
    rest = f" These it can't show, and they are {usual}: {assumed}." if assumed else ""
    return f"Variances come from {labels} by {pilot['raters']:,} raters in {pilot['slug']}.{rest}"


def as_text(plan: Plan) -> str:
    parts = [*map(_wrapped, plan["advice"]), _table(plan), _curves(plan)]
    for key in dict.fromkeys(filter(None, (plan["recommended"], plan["recommended_majority"]))):
        row = _design(plan, key)
        parts.append(f"# For the campaign file: {row['title']}\n{yaml.safe_dump(row['settings'], sort_keys=False)}")
    return "\n\n".join(part.rstrip() for part in [*parts, *map(_wrapped, plan["notes"])] if part) + "\n"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, NOTE_WIDTH)


def _table(plan: Plan) -> str:
    """What is expected, and under it the most that a design can take."""
    unit = "Contexts" if plan["protocol"] == "contexts" else "Chats"
    lines = [["Design", unit, "Labels", "People", "Hours", plan["asked"]["currency"], "Fewest raters"]]
    for mark, row in zip(MARKS, plan["designs"], strict=False):
        title, fewest = f"{mark} {row['title']}", f"{row['fewest_raters']:,}" if row["fewest_raters"] else ""
        if row["size"]:
            size = f"{row['size']:,}{'' if row['protocol'] == plan['protocol'] else ' live'}"
            lines.append([title, size, *_figures(row, "expected"), fewest])
            if row["labels"]["most"] > row["labels"]["expected"]:
                lines.append(["    at most", "", *_figures(row, "most"), ""])
        else:
            lines.append([title, *"-----", fewest])
        lines += [[f"    {row['remark']}"]] if row["remark"] else []
    widths = [max(map(len, column)) for column in zip(*(line for line in lines if line[1:]), strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:], strict=False)] for line in lines)
    return "\n".join("  ".join(line).rstrip() for line in padded)


def _figures(row: Row, which: str) -> list[str]:
    counts = (f"{row[name][which]:,}" for name in ("labels", "participants"))
    return [*counts, f"{row['hours'][which]:,.1f}", row["money"][which]]


def _curves(plan: Plan) -> str:
    """Each design's letter, at the labels that reach each power."""
    most, grid = plan["curve_labels"], [[" "] * (PLOT_WIDTH + 1) for _ in range(PLOT_STEPS)]
    if not most:
        return ""
    for mark, row in zip(MARKS, _own(plan), strict=False):
        for step, line in enumerate(grid):
            if (labels := _labels_for(row["curve"], step / PLOT_STEPS)) is not None and labels <= most:
                place = round(labels / most * PLOT_WIDTH)
                line[place] = mark if line[place] == " " else "*"
    lines = [f"{step / PLOT_STEPS:>5.0%} |{''.join(grid[step])}".rstrip() for step in range(PLOT_STEPS - 1, 1, -1)]
    ticks = "".join(f"{round(most * part / 4):,}".rjust(PLOT_WIDTH // 4) for part in range(1, 5))
    axis = [f"{'+':>7}{'-' * (PLOT_WIDTH + 1)}", f"{0:>8}{ticks}"]
    return "\n".join(["Power, against the labels expected (* where designs meet)", *lines, *axis])


def _labels_for(curve: list[dict[str, Any]], power: float) -> float | None:
    for low, high in pairwise(curve):
        if low["power"] <= power < high["power"]:
            part = (power - low["power"]) / (high["power"] - low["power"])
            return low["labels"] + part * (high["labels"] - low["labels"])
    return None
