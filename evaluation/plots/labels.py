"""Name the points of a scatter plot without letting the names collide."""

from typing import NamedTuple

import numpy as np

from evaluation.plots.canvas import INK, Canvas, text_width
from evaluation.study import Values

NAME_SIZE = 9
_HALF_HEIGHT, _MARKER_RADIUS, _STEP = 5.5, 5, 2


class Name(NamedTuple):
    text: str
    x: float  # NaN for a horizontal line, whose name sits on it
    y: float
    colour: str


def name_points(canvas: Canvas, names: list[Name], lines: list[Values]) -> None:
    """Call this once the axes' limits are set. `lines` are [2, 2] pairs of ends, best left uncovered."""
    corner, far_corner = np.array([canvas.axes.get_xlim(), canvas.axes.get_ylim()]).T
    scale = np.array([canvas.width, canvas.height]) / (far_corner - corner)
    points = (np.array([(name.x, name.y) for name in names]) - corner) * scale
    halves = np.array([(text_width(name.text, NAME_SIZE) / 2 + 1.5, _HALF_HEIGHT) for name in names])
    centres = place(points, halves, [(line - corner) * scale for line in lines], canvas.width, canvas.height)
    for name, point, half, centre in zip(names, points, halves, centres, strict=True):
        x, y = centre / scale + corner
        backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 0.5}
        canvas.axes.text(x, y, name.text, size=NAME_SIZE, color=name.colour, ha="center", va="center", bbox=backing)
        start = np.where(np.isnan(point), centre, point)
        edge = np.clip(start, centre - half, centre + half)
        gap, gaps = np.hypot(*(edge - start)), np.hypot(*(np.clip(points, centre - half, centre + half) - points).T)
        if gap > 9 or (gap > 0 and (gaps < gap + 6).sum() > 1):  # far from its own point, or as near to another
            ends = np.array([start, edge]) / scale + corner
            canvas.axes.plot(*ends.T, color=INK, linewidth=0.6, zorder=3.5)


def place(points: Values, halves: Values, lines: list[Values], width: float, height: float) -> Values:
    """A centre for each box of these half sizes: in turn, the free spot nearest to its point. All in points."""
    xs, ys = np.arange(0, width, _STEP), np.arange(0, height, _STEP)
    taken = [(point, np.full(2, float(_MARKER_RADIUS))) for point in points]
    dots = np.concatenate([np.linspace(line[0], line[1], 60) for line in lines] or [np.empty((0, 2))])
    centres = []
    for point, half in zip(points, halves, strict=True):
        gap_x, gap_y = np.abs(xs - point[0]), np.abs(ys - point[1])
        if np.isnan(point[0]):
            cost = 0.01 * (width - xs[:, None]) + 10 * gap_y
        else:
            cost = np.hypot(np.maximum(gap_x - half[0], 0)[:, None], np.maximum(gap_y - half[1], 0))
            cost += 0.02 * gap_x[:, None] + 0.02 * gap_y
        cost[(xs < half[0]) | (xs > width - half[0])] += 1e6
        cost[:, (ys < half[1]) | (ys > height - half[1])] += 1e6
        for centre, size in taken:
            cost[np.ix_(np.abs(xs - centre[0]) < half[0] + size[0], np.abs(ys - centre[1]) < half[1] + size[1])] += 1e4
        near_x, near_y = np.abs(xs[:, None] - dots[:, 0]) < half[0], np.abs(ys[:, None] - dots[:, 1]) < half[1]
        cost += 8 * (near_x.astype(np.float32) @ near_y.T.astype(np.float32) > 0)
        column, row = np.unravel_index(cost.argmin(), cost.shape)
        centres.append(np.array([xs[column], ys[row]]))
        taken.append((centres[-1], half))
    return np.array(centres)
