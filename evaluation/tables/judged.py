"""A model as judge: what it said, and people's scores with its help."""

from dataclasses import replace
from typing import Any

from evaluation.powered import MIN_CLUSTERS
from evaluation.report import Report
from evaluation.ssa import TARGETS
from evaluation.tables import spending
from evaluation.tables.cells import NO_VALUE, TITLES, Cell, Table, estimate_cell, fixed, percent
from evaluation.tables.differences import differences


def tables(report: Report) -> list[Table]:
    if not (judged := report["judged"]):
        return []
    return [_corrected(report, judged), _differences(report, judged), _alone(judged)]


def _corrected(report: Report, judged: dict[str, Any]) -> Table:
    bots = [bot for bot in judged["bots"] if bot["sensibleness"]]
    targets = [target for target in TARGETS if any(bot[target] for bot in bots)]
    rows = [
        [
            Cell(bot["name"]),
            Cell(f"{bot['labelled']:,}", f"{bot['judged']:,} judged"),
            *(estimate_cell(bot[target], percent, "%") for target in targets),
            NO_VALUE if (weight := bot["weights"][targets[-1]]) is None else Cell(fixed(weight, 2)),
        ]
        for bot in bots
    ]
    notes = [
        f"Partly model-labelled, by {judged['scorer']}. Prediction-powered inference joins its answers on all replies "
        f"with people's on a random sample, to estimate what people would have said of all: {report['vote_rule']}.",
        "The 95% intervals allow for new raters too, and hold even if the judge is useless or biased.",
        "Each figure has a weight of its own, so they need not add up exactly; the one shown is the last column's. At "
        f"0 the figure is people's alone: the judge didn't help, every reply has labels, or fewer than {MIN_CLUSTERS} "
        "contexts or chats have.",
        *spending.widening(report)[:1],
    ]
    columns = ["Bot", "Labelled", *(TITLES[target] for target in targets), "Judge's weight"]
    return Table("scores-judged", "Scores with a judge's help (partly model-labelled)", columns, rows, notes)


def _differences(report: Report, judged: dict[str, Any]) -> Table:
    target = "ssa" if any(pair["target"] == "ssa" for pair in judged["comparisons"]) else "sensibleness"
    table = differences(report | {"comparisons": judged["comparisons"]}, "judged", target)
    note = (
        "Decide beforehand whether to go by this table or by people's alone: taking the better of two finds too much."
    )
    return replace(
        table, title=f"{table.title} with a judge's help (partly model-labelled)", notes=[*table.notes, note]
    )


def _alone(judged: dict[str, Any]) -> Table:
    bots = [bot for bot in judged["bots"] if bot["judged"] or bot["missing"]]
    rows = [
        [
            Cell(bot["name"]),
            *(Cell(f"{bot[count]:,}") for count in ("judged", "missing")),
            *(NO_VALUE if (share := bot["alone"][name]) is None else Cell(f"{percent(share)}%") for name in TARGETS),
        ]
        for bot in bots
    ]
    notes = [
        f"The answers of {judged['scorer']}, not corrected. They may lie far from people's, and may favour some bots. "
        "A reply is unanswered, and left out, where the judge gave no clear yes or no."
    ]
    if unknown := [bot["name"] for bot in bots if not bot["is_random"] and bot["labelled"]]:
        notes.append(
            f"The judge is not joined with people's labels for {', '.join(unknown)}: in live chats and imported "
            "labels, the replies that have labels are not known to be a random sample."
        )
    columns = ["Bot", "Judged", "Unanswered", *TITLES.values()]
    return Table("judge-alone", "The judge alone (model-labelled)", columns, rows, notes)
