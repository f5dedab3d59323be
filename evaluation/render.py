"""The report for a terminal, and its scores for a paper."""

import textwrap
import unicodedata
from itertools import groupby

from rich.cells import cell_len

from evaluation.report import Report
from evaluation.tables import SIMULATED, Cell, Table, printable, report_tables, summary

NOTE_WIDTH = 100
_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: "{" + char + "}" for char in "[]*-"},  # else they join the \\ before them, or each other
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "−": "$-$",
    "–": "--",
    "²": r"\textsuperscript{2}",
}
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"  # in TeX's default fonts


def as_text(report: Report) -> str:
    """Plain text with no control codes. Write it as it is: it is not markup."""
    head = [printable(report["campaign"]["name"]), *([SIMULATED] if report["simulated"] else []), summary(report)]
    return "\n\n".join(["\n".join(head), *map(_text_table, report_tables(report))]) + "\n"


def as_latex(report: Report) -> str:
    """Scores, win rates, ratings and correlations, as booktabs tables. Excluded raters are listed as text."""
    wanted = ("scores", "differences-ssa", "rechecks", "pairwise-", "excluded", "rating-", "correlations-")
    tables = [table for table in report_tables(report, by_level=True) if table.key.startswith(wanted)]
    head = [r"% Needs \usepackage{booktabs}.", *([f"% {SIMULATED}"] if report["simulated"] else [])]
    name = report["campaign"]["name"]
    body = [(_latex_raters if table.key == "excluded" else _latex_table)(table, name) for table in tables]
    return "\n".join([*head, f"% {summary(report)}", *body]) + "\n"


def _text_table(table: Table) -> str:
    lines = [[printable(column) for column in table.columns]]
    for row in table.rows:
        if not table.sortable:
            lines.append([printable(f"{c.text} ({c.detail})" if c.detail else c.text) for c in row])
            continue
        # These tables have many columns, so intervals go on a line of their own.
        lines.append([printable(cell.text) for cell in row])
        if any(cell.detail for cell in row):
            lines.append([" " * (place == 0) + printable(cell.detail) for place, cell in enumerate(row)])
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    padded = [[text + " " * (w - cell_len(text)) for text, w in zip(line, widths, strict=True)] for line in lines]
    blocks = _blocks(widths) if table.key == "metrics" else [list(range(len(widths)))]
    grids = ["\n".join("  ".join(line[place] for place in block).rstrip() for line in padded) for block in blocks]
    notes = [textwrap.fill(printable(note), NOTE_WIDTH) for note in table.notes]
    return "\n".join([printable(table.title), "\n\n".join(grids), *notes])


def _blocks(widths: list[int]) -> list[list[int]]:
    """The columns in groups that fit a terminal, each starting with the first column."""
    blocks = [[0, 1]]
    for place in range(2, len(widths)):
        if sum(widths[each] + 2 for each in blocks[-1]) + widths[place] > NOTE_WIDTH:
            blocks.append([0])
        blocks[-1].append(place)
    return blocks


def _latex_table(table: Table, campaign: str) -> str:
    second = "c" if any(row[1].detail for row in table.rows) else "r"  # an estimate, or a count
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering",
            r"\caption{" + latex_escaped(" ".join([f"{campaign}: {table.title}.", *table.notes])) + "}",
            r"\smallskip",
            *([r"\scriptsize\setlength{\tabcolsep}{2pt}"] if table.sortable else []),
            r"\begin{tabular}{l" + second + "c" * (len(table.columns) - 2) + "}",
            r"\toprule",
            " & ".join(map(latex_escaped, table.columns)) + r" \\",
            r"\midrule",
            *(_latex_row(row, r"\tiny" if table.sortable else r"\scriptsize") for row in table.rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _latex_raters(table: Table, campaign: str) -> str:
    """A paragraph for each rule. There may be hundreds of raters, and a table can't run over a page."""
    heading = latex_escaped(" ".join([f"{campaign}: {table.title}, with their numbers of labels.", *table.notes]))
    paragraphs = [
        rf"\noindent\emph{{{latex_escaped(rule)}}}: "
        + ",\n".join(f"{latex_escaped(rater.text)}~({labels.text})" for rater, labels, _ in rows)
        + "."
        for rule, rows in groupby(table.rows, lambda row: row[2].text)
    ]
    return "\n\n".join([r"\begin{flushleft}\small " + heading, *paragraphs]) + "\n" + r"\end{flushleft}"


def _latex_row(row: list[Cell], small: str) -> str:
    """Intervals go on a line of their own, which keeps the table narrow."""
    values = " & ".join(latex_escaped(cell.text) for cell in row)
    if not any(cell.detail for cell in row):
        return values + r" \\"
    details = " & ".join(f"{{{small} {latex_escaped(cell.detail)}}}" if cell.detail else "" for cell in row)
    return values + " \\\\[-2pt]\n" + details + r" \\[2pt]"


def latex_escaped(text: str) -> str:
    """pdfLaTeX stops at characters that it has no glyph for, so it gets their code points; Unicode engines get them."""
    parts = []
    for settable, chars in groupby(printable(text), _in_default_fonts):
        run = "".join(chars)
        if settable:
            parts.append("".join(_LATEX.get(char, char) for char in run))
        else:
            codes = " ".join(f"U+{ord(char):04X}" for char in run)
            parts.append(rf"{{\ifdefined\Umathchar {run}\else({codes})\fi}}")
    return "".join(parts)


def _in_default_fonts(char: str) -> bool:
    parts = unicodedata.normalize("NFD", char)
    accented = ord(char) < 0x180 and parts[0].isascii() and all(mark in _ACCENTS for mark in parts[1:])
    return accented or char in _LATEX or char in "ßæÆøØœŒłŁ—‘’“”"
