"""The report as tables of text. Every format takes its numbers and its caveats from here."""

from dataclasses import replace

from evaluation.pairing import LEVELS
from evaluation.report import Report
from evaluation.tables import exclusions, judged, metrics, pairwise, scores, spending
from evaluation.tables.cells import (
    FEW_BOTS,
    NO_VALUE,
    SIMULATED,
    TITLES,
    TOO_LITTLE,
    Cell,
    Table,
    counted,
    fixed,
    is_share,
    is_weighed,
    percent,
    printable,
)
from evaluation.tables.correlations import correlations
from evaluation.tables.differences import differences
from evaluation.tables.exclusions import excluded_amount

__all__ = [
    "FEW_BOTS",
    "NO_VALUE",
    "SIMULATED",
    "TITLES",
    "TOO_LITTLE",
    "Cell",
    "Table",
    "excluded_amount",
    "fixed",
    "is_share",
    "is_weighed",
    "percent",
    "printable",
    "rating_names",
    "report_tables",
    "summary",
]


def report_tables(report: Report, reference: bool = False, by_level: bool = False) -> list[Table]:
    """The tables that have rows. Their text holds users' words, so escape it.

    `reference` adds the Meena paper's. `by_level` splits each table of correlations, so that it fits a printed page.
    """
    ratings = {f"rating-{number}": name for number, name in enumerate(rating_names(report), 1)}
    targets = {target: target for target in ("ssa", "sensibleness", "specificity")} | ratings
    levels: dict[str, str | None] = {f"-{level}": level for level in LEVELS} if by_level else {"": None}
    tables = [
        scores.scores(report),
        *pairwise.tables(report),
        exclusions.with_and_without(report),
        exclusions.raters(report),
        *(scores.rating(report, key, name) for key, name in ratings.items()),
        *(differences(report, key, target) for key, target in targets.items()),
        *judged.tables(report),
        spending.rechecks(report),
        scores.agreement(report),
        metrics.perplexity(report),
        metrics.metrics(report),
        *(correlations(report, key + end, name, at) for key, name in targets.items() for end, at in levels.items()),
        scores.mishaps(report),
    ]
    tables = [table for table in tables if table.rows]
    if report["simulated"]:
        tables = [replace(table, title=f"{table.title} (simulated data)") for table in tables]
    if reference and report["protocol"]:
        tables.insert(1, scores.reference(report["protocol"]))
    return tables


def summary(report: Report) -> str:
    """One line on how much data there is."""
    counts = {"label": report["labels"], "rated conversation": _most_rated(report, "conversation")}
    counts["comparison"] = report["pairwise"]["labels"] if report["pairwise"] else 0
    if not report["labels"]:
        counts["rated turn"] = _most_rated(report, "turn")
    amounts = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    left_out = f" Left out: {excluded_amount(report)}." if report["exclusions"] else ""
    if not amounts:
        return f"No label counts.{left_out}" if left_out else "No labels yet."
    if not report["raters"]:
        return f"{amounts}, from unknown raters.{left_out}"
    others = " and unknown others" if report["unknown_raters"] else ""
    return f"{amounts}, from {counted(report['raters'], 'rater')}{others}.{left_out}"


def rating_names(report: Report) -> list[str]:
    return list(dict.fromkeys(name for bot in report["bots"] for name, value in bot["ratings"].items() if value))


def _most_rated(report: Report, per: str) -> int:
    names = [name for name, question in report["questions"].items() if question["per"] == per]
    return max((sum(bot["rated"][name] for bot in report["bots"]) for name in names), default=0)
