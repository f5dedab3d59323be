"""Each bot's perplexity, and its other automatic metrics."""

import math
from functools import partial
from typing import Any

from evaluation.intervals import MIN_UNITS
from evaluation.metrics.catalogue import marked
from evaluation.report import Report
from evaluation.tables.cells import TOO_LITTLE, Cell, Table, counted, estimate_cell, fixed, sortable_cell
from evaluation.tables.exclusions import chats_left_out

_ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}


def metrics(report: Report) -> Table:
    bots = report["bots"]
    shown = {name: about for name, about in report["metrics"].items() if _any_has(bots, name)}
    formats = {name: partial(fixed, places=_places(bots, name)) for name in shown}
    rows = [
        [Cell(bot["name"]), *(sortable_cell(bot["metrics"][name], show, why="") for name, show in formats.items())]
        for bot in bots
        if shown
    ]
    notes = [
        "↑ higher is better; ↓ lower is better. Each figure is the mean over the bot's scored conversations, with a "
        f"95% interval for new ones. An interval needs {MIN_UNITS} conversations whose scores vary."
    ]
    for name, about in shown.items():
        pooled = " A figure with no interval is for a bot's replies as a whole." if about["pooled"] else ""
        amount = f", on {counted(about['conversations'], 'conversation')}" if about["conversations"] else ""
        notes.append(f"{marked(name)}: scored by {about['scorer']}, version {about['version']}{amount}.{pooled}")
    if left_out := chats_left_out(report):
        whole = any(about["pooled"] for about in shown.values())
        notes += left_out + ["A figure for a bot's replies as a whole still includes such chats."] * whole
    if behind := [f"{marked(name)} lacks {about['unscored']:,}" for name, about in shown.items() if about["unscored"]]:
        notes.insert(0, f"Incomplete: not every conversation is scored ({', '.join(behind)}). Compute these again.")
    columns = [
        marked(name) + (" (baseline)" if of["is_baseline"] else _ARROWS[of["better"]]) for name, of in shown.items()
    ]
    return Table("metrics", "Automatic metrics", ["Bot", *columns], rows, notes, sortable=True)


def _places(bots: list[dict[str, Any]], metric: str) -> int:
    """Four significant digits for the middle bot, going by its interval's far end, since a mean may be near 0."""
    figures = [figure for bot in bots if (figure := bot["metrics"][metric])]
    sizes = sorted(max(abs(number or 0) for number in figure.values()) for figure in figures)
    size = sizes[(len(sizes) - 1) // 2] or sizes[-1] or 1
    return min(10, max(0, 3 - math.floor(math.log10(size))))


def perplexity(report: Report) -> Table:
    bots, unit = [bot for bot in report["bots"] if bot["perplexity_source"]], report["perplexity_unit"]
    kinds = [("perplexity_per_token", "Per token", 1), ("perplexity_per_word", "Per word", 1)]
    kinds = [kind for kind in [*kinds, ("bits_per_byte", "Bits per byte", 3)] if _any_has(bots, kind[0])]
    rows, notes = [], [f"Lower is better. Bots are compared per {unit}."]
    for bot in bots:
        stated = bot["perplexity_source"] == "stated"
        why = "as stated" if stated else TOO_LITTLE
        cells = [
            estimate_cell(bot["metrics"].get(key), partial(fixed, places=places), why=why) for key, _, places in kinds
        ]
        rows.append([Cell(bot["name"]), *cells])
        if not bot["metrics"]["perplexity"]:
            reason = "A figure stated per token can't be compared with the others, so " if stated else ""
            notes.append(f"{reason}{bot['name']} has no perplexity per {unit} and is left out of the correlation.")
    sources = {bot["perplexity_source"] for bot in bots}
    if unit == "word" and _any_has(bots, "perplexity_per_token"):
        notes.append("Figures per token can't be compared across tokenizers.")
    if "measured" in sources:
        notes.append("Measured on the reference conversations; the 95% intervals allow for new ones.")
    if "stated" in sources:
        same = "text and tokenizer" if unit == "token" else "text"
        notes.append(f"Stated figures were measured elsewhere. They compare only if taken on the same {same}.")
    return Table("perplexity", "Perplexity", ["Bot", *(title for _, title, _ in kinds)], rows, notes)


def _any_has(bots: list[dict[str, Any]], metric: str) -> bool:
    return any(bot["metrics"].get(metric) for bot in bots)
