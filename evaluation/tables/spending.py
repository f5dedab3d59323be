"""What a reader must know where labels were saved: by stopping early, or by using an earlier campaign's."""

from functools import partial
from typing import Any

from evaluation.intervals import ALPHA
from evaluation.report import Report
from evaluation.tables.cells import Cell, Table, estimate_cell, p_cell, percent, signed


def widening(report: Report) -> list[str]:
    if not (looks := report["looks"]):
        return []
    stopped = ", ".join(f"{bot['name']} at look {bot['look']}" for bot in looks["bots"] if bot["stopped"])
    return [
        f"Labelling could stop at any of {looks['of']} looks, and the intervals and p allow for that.",
        *([f"Stopped: {stopped}. A difference that stops a study early tends to be overstated."] if stopped else []),
    ]


def rechecks(report: Report) -> Table:
    rows = []
    for recheck in report["rechecks"]:
        figures = recheck["ssa"] if recheck["ssa"]["difference"] else recheck["sensibleness"]
        rows.append(
            [
                Cell(recheck["campaign"]),
                Cell(f"{recheck['replies']:,}"),
                *(estimate_cell(figures[when], percent, "%") for when in ("then", "now")),
                estimate_cell(figures["difference"], partial(signed, places=1, shift=2)),
                p_cell(figures["p"]),
                Cell(_verdict(figures)),
            ]
        )
    notes = [
        "A sample of each earlier campaign's replies, labelled again by this crowd: their SSA by the mean vote, or "
        "their sensibleness if that is all that was asked. The scores above are not corrected. A stricter crowd "
        "lowers the new bots' scores by about this change, and a kinder one raises them."
    ]
    columns = ["Earlier campaign", "Replies", "Then", "Now", "Change", "p", "This crowd is"]
    return Table("rechecks", "Is the new crowd stricter?", columns, rows, notes)


def _verdict(figures: dict[str, Any]) -> str:
    if figures["p"] is None:
        return "Not known yet"
    if figures["p"] >= ALPHA:
        return "Not clearly different"
    return "Stricter" if figures["difference"]["value"] < 0 else "Kinder"
