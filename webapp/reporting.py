"""The report in each of its formats, for the page, the API and the command alike."""

import base64
import json
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.template.loader import render_to_string

from evaluation import plots, scatter
from evaluation.render import as_latex, as_text
from evaluation.report import build_report
from evaluation.study import Study
from evaluation.tables import Table, report_tables, summary

# format -> media type, file ending
FORMATS = {
    "text": ("text/plain; charset=utf-8", "txt"),
    "json": ("application/json", "json"),
    "html": ("text/html; charset=utf-8", "html"),
    "latex": ("application/x-tex; charset=utf-8", "tex"),
}


def _rows(table: Table, points: dict[Any, Any]) -> list[dict[str, Any]]:
    """Each row's cells and, in a table of correlations, its scatter plot."""
    rows: list[dict[str, Any]] = [{"cells": cells} for cells in table.rows]
    for row, plot in zip(rows, table.plots, strict=False):
        query = dict(zip(("metric", "target", "level"), plot, strict=True))
        row |= query | {"thumbnail": scatter.thumbnail(points[plot]), "query": urlencode(query)}
    return rows


def page_context(study: Study, reference: bool) -> dict[str, Any]:
    """Plots are inlined, so that they are drawn from the same labels as the tables."""
    report = build_report(study)
    figures = [
        {"plot": plot, "svg": base64.b64encode(plots.draw(report, plot.key, "svg", reference)).decode()}
        for plot in plots.available(report)
    ]
    points = scatter.points(study) if report["correlations"] else {}
    tables = [{"table": table, "rows": _rows(table, points)} for table in report_tables(report, reference)]
    return {"report": report, "summary": summary(report), "tables": tables, "figures": figures, "reference": reference}


def _static(*names: str) -> str:
    return "".join((settings.STATIC_FOLDER / name).read_text("utf-8") for name in names)


def rendered(study: Study, format: str, reference: bool = False) -> str:
    if format == "html":
        assets = {"css": _static("base.css", "report.css"), "script": _static("site/sortable.js")}
        return render_to_string("report/standalone.html", page_context(study, reference) | assets)
    report = build_report(study)
    if format == "json":
        return json.dumps(report, indent=2) + "\n"
    return as_latex(report) if format == "latex" else as_text(report)
