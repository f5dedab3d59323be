"""One metric against one human score."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from evaluation.correlation import standardised
from evaluation.metrics.catalogue import marked
from evaluation.plots.canvas import BLUE, INK, ORANGE, SIZE, SMALL, Canvas, short_names, shortened
from evaluation.plots.charts import NAME_WIDTH
from evaluation.plots.labels import NAME_SIZE, Name, name_points
from evaluation.report import Report
from evaluation.scatter import Points, unit_range
from evaluation.study import Values
from evaluation.tables import FEW_BOTS, TITLES, excluded_amount, fixed, is_share, is_weighed

MAX_DOTS = 400  # above this, near points are merged, which keeps the file small and shows where they crowd
_GRID = 44, 32
_LARGEST = 1e150  # matplotlib's transforms overflow near the end of the floats' range


def scatter(report: Report, points: Points, row: dict[str, Any]) -> Canvas:
    share = is_share(report, row["target"])
    x, y = points.x.clip(-_LARGEST, _LARGEST), points.y.clip(-_LARGEST, _LARGEST) * (100 if share else 1)
    canvas = Canvas(max(220, 15 * len(points.names)), 52, _notes(row) + _basis(report, row), report["simulated"])
    axes, lines = canvas.axes, []
    if points.names:
        axes.plot(x, y, "o", color=BLUE, markersize=5, zorder=4)
    else:
        _dots(canvas, x, y)
    if len(x) > MAX_DOTS:
        axes.plot(*_tenths(x, y), "D", color=ORANGE, markeredgecolor="white", markersize=5.5, zorder=5)
    if row["pearson"] and np.ptp(x) > 0:
        fitted = y.mean() + row["pearson"]["value"] * y.std() * standardised(x)[[0, -1]]
        axes.plot(x[[0, -1]], fitted, color=INK, linewidth=1, zorder=3)
        lines.append(np.column_stack([x[[0, -1]], fitted]))
    room = 0.12 if points.names else 0.05
    axes.set(xlim=_limits(x, room), ylim=_limits(y, room))
    axes.set(xlabel=_metric_label(report, row["metric"]), ylabel=_target_label(row, share))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.ticklabel_format(scilimits=(-3, 5))
    if points.names:
        texts = short_names(points.names, NAME_WIDTH, NAME_SIZE)
        name_points(canvas, [Name(*each, INK) for each in zip(texts, x, y, strict=True)], lines)
    return canvas


def _dots(canvas: Canvas, x: Values, y: Values) -> None:
    """A dot's area grows with the points that it stands for. A few sizes keep a vector file small."""
    columns, rows = _GRID if len(x) > MAX_DOTS else (1000, 1000)
    cell = np.rint(unit_range(x) * columns) * (rows + 1) + np.rint(unit_range(y) * rows)
    _, dot, count = np.unique(cell, return_inverse=True, return_counts=True)
    across, up = np.bincount(dot, x) / count, np.bincount(dot, y) / count
    smallest = 1.5 if len(x) > MAX_DOTS else 3.5
    sizes = np.maximum(np.rint(2 * min(7, smallest * count.max() ** 0.5) * np.sqrt(count / count.max())) / 2, 1.5)
    for size in np.unique(sizes):
        chosen = sizes == size
        canvas.axes.plot(across[chosen], up[chosen], "o", color=BLUE, alpha=0.55, markersize=size, markeredgewidth=0)


def _tenths(x: Values, y: Values) -> tuple[Values, Values]:
    """The mean point of each tenth of the sorted x. Ties stay together, since they are sorted by y."""
    tenth = np.unique(np.searchsorted(x, x) * 10 // len(x), return_inverse=True)[1]
    return np.bincount(tenth, x) / np.bincount(tenth), np.bincount(tenth, y) / np.bincount(tenth)


def _limits(values: Values, room: float) -> tuple[float, float]:
    margin = max(room * np.ptp(values), 1e-9 * np.abs(values).max()) if np.ptp(values) else 0.1 * abs(values[0]) or 1
    return values.min() - margin, values.max() + margin


def _metric_label(report: Report, metric: str) -> str:
    if metric == "perplexity":
        return f"Perplexity per {report['perplexity_unit']} (lower is better)"
    about = report["metrics"][metric]
    hint = " (a baseline)" if about["is_baseline"] else f" ({about['better']} is better)" if about["better"] else ""
    return shortened(marked(metric), 170, SIZE) + hint


def _target_label(row: dict[str, Any], share: bool) -> str:
    name = shortened(TITLES.get(row["target"], row["target"]), 140, SIZE)
    return f"{name} ({'mean' if not share else '%' if row['level'] == 'bot' else '% of raters'})"


def _basis(report: Report, row: dict[str, Any]) -> list[str]:
    """A plot may be shown apart from its report."""
    notes = []
    if is_weighed(report, row["target"]):
        notes.append(f"Vote rule: {report['vote_rule']}." if row["level"] == "bot" else "Raters are not weighted here.")
    if report["exclusions"]:
        notes.append(f"Left out: {excluded_amount(report)}.")
    return notes


def _notes(row: dict[str, Any]) -> list[str]:
    size = f"n = {row['n']:,} {row['level']}s"
    if not row["pearson"]:
        return [f"No fit: {size}, " + ("too few." if row["n"] < 3 else "and no variation.")]
    if row["level"] == "bot" and row["n"] < FEW_BOTS:
        size += ": too few to trust" if row["n"] <= 3 else ": a rough guide"
    notes = [f"Least-squares line: R² = {fixed(row['r2'], 2)}, {size}."]
    for name, figure in (("Pearson r", row["pearson"]), ("Spearman ρ", row["spearman"])):
        span = "" if figure["low"] is None else f" (95%: {fixed(figure['low'], 2)} to {fixed(figure['high'], 2)})"
        notes.append(f"{name} = {fixed(figure['value'], 2)}{span}.")
    if row["lead"]:
        best = next(each for each in row["baselines"] if each["metric"] == row["lead"]["baseline"])
        name, rho = shortened(best["metric"], 90, SMALL), fixed(best["spearman"]["value"], 2)
        notes.append(f"Best baseline: {name}, ρ = {rho}; {'' if row['lead']['beats'] else 'not '}clearly beaten.")
    if row["n"] > MAX_DOTS and row["level"] != "bot":
        notes.append("Larger dots hold more points. Diamonds: each tenth's mean.")
    return notes
