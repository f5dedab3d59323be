"""Figures as a Markdown table."""

from collections.abc import Iterable, Sequence


def figure(value: float) -> str:
    """Three significant digits, but whole numbers in full."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))
