"""Which bots differ on one target."""

from functools import partial
from typing import Any

from evaluation.intervals import ALPHA
from evaluation.report import Report
from evaluation.ssa import TARGETS
from evaluation.tables import spending
from evaluation.tables.cells import TITLES, Cell, Table, estimate_cell, is_share, p_cell, signed


def differences(report: Report, key: str, target: str) -> Table:
    pairs = [pair for pair in report["comparisons"] if pair["target"] == target]
    is_score, share = target in TARGETS, is_share(report, target)
    show = partial(signed, places=1, shift=2) if share else partial(signed, places=3)
    rows = [
        [
            Cell(f"{pair['a']} − {pair['b']}"),
            estimate_cell(pair["difference"], show),
            p_cell(pair["p"]),
            Cell(_verdict(pair), f"at look {pair['look']}" if pair.get("look") else ""),
        ]
        for pair in pairs
    ]
    notes = ["The first bot minus the second" + (", in percentage points." if share else ".")]
    tests, paired = sum(pair["p"] is not None for pair in pairs), sum(pair["paired"] for pair in pairs)
    if tests > 1:
        notes.append(
            f"p and the verdict are corrected for these {tests} comparisons by Holm's method. Each 95% interval is for "
            "its pair alone, so it can exclude 0 where the verdict is not clear. Go by the verdict."
        )
    if paired:
        of_turns = is_score or report["questions"][target]["per"] == "turn"
        shared = "conversations" if not of_turns else "raters" if report["protocol"] == "interactive" else "contexts"
        notes.append(f"Each bot's whole score is used. The interval is paired on any {shared} that two bots share.")
    notes += spending.widening(report)
    if any(pair.get("look") for pair in pairs):
        notes.append("A difference at a look comes from the labels that it read, so it may not match the scores'.")
    columns = ["Bots", "Difference", "Corrected p" if tests > 1 else "p", "Verdict"]
    title = TITLES[target] if target == "ssa" else target
    return Table(f"differences-{key}", f"Differences in {title}", columns, rows, notes)


def _verdict(pair: dict[str, Any]) -> str:
    if pair["p"] is None:
        return "Can't tell"
    if pair["p"] < ALPHA:
        return f"{pair['a' if pair['difference']['value'] > 0 else 'b']} is higher"
    return "Not clear after correction" if pair["p_raw"] < ALPHA else "No clear difference"
