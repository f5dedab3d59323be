"""A figure laid out in points, with the style, fonts and small print that all plots share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.textpath import text_to_path

from evaluation.tables import SIMULATED, printable

WIDTH = 340  # points. Narrow, so that the text can still be read on a phone or in one column of a paper.
SIZE, SMALL = 10, 8.5
INK, GREY, BLUE, ORANGE, GREEN = "#222222", "#6b6b6b", "#0072b2", "#d55e00", "#009e73"  # hues by Okabe and Ito
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Droid Sans Fallback", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")
_STYLE = {
    "font.size": SIZE,
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # so that text is as wide in a PNG as it was measured
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "svg.hashsalt": "turnmark",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_lock = threading.Lock()


@contextmanager
def styled() -> Iterator[None]:
    """matplotlib's settings and font objects are global, so one plot is drawn at a time."""
    with _lock, style.context({**_STYLE, "font.family": _families()}, after_reset=True):
        yield


class Canvas:
    """One set of axes, `height` points tall and `left` from the edge, with room for a legend and with notes below."""

    def __init__(self, height: float, left: float, notes: list[str], simulated: bool, legend: bool = False) -> None:
        lines = [line for note in notes for line in _wrapped(note)]
        below, above = 44 + 11.5 * len(lines), 10 + 18 * legend + 16 * simulated
        self.width, self.height, total = WIDTH - left - 16, height, height + below + above
        self.figure = Figure(figsize=(WIDTH / 72, total / 72))
        self.axes = self.figure.add_axes((left / WIDTH, below / total, self.width / WIDTH, height / total))
        for number, line in enumerate(reversed(lines)):
            self.figure.text(6 / WIDTH, (7 + 11.5 * number) / total, line, size=SMALL, color=GREY)
        if simulated:
            self.figure.text(0.5, 1 - 14 / total, SIMULATED, ha="center", color="#a33f00")

    def save(self, format: str, title: str) -> bytes:
        file = BytesIO()
        self.figure.savefig(file, format=format, dpi=220, metadata={"Title": title, **_UNDATED[format]})
        return file.getvalue()


def text_width(text: str, size: float) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=False)[0]


def short_names(names: list[str], width: float, size: float) -> list[str]:
    """Names that the fonts can draw within `width`. Those that come out alike get their place in the list."""
    short = [shortened(name, width, size) for name in names]
    return [
        name if short.count(name) == 1 else f"{shortened(name, width - 26, size)} #{place}"
        for place, name in enumerate(short, 1)
    ]


def shortened(text: str, width: float, size: float) -> str:
    """Cuts from the middle, since models' names tend to differ at the end."""
    text = "".join(char if ord(char) in _drawable() else "?" for char in printable(text))
    short, keep = text, min(len(text) // 2, int(width / size * 1.5))
    while text_width(short, size) > width and keep > 1:
        keep -= 1
        short = f"{text[:keep]}…{text[-keep:]}"
    return short


def _wrapped(note: str) -> list[str]:
    lines: list[str] = []
    for word in note.split():
        if lines and text_width(f"{lines[-1]} {word}", SMALL) <= WIDTH - 12:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


@cache
def _families() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(family for family in _FALLBACK_FONTS if family in installed)]


@cache
def _drawable() -> frozenset[int]:
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in _families()]
    return frozenset(code for font in fonts for code in font.get_charmap())
