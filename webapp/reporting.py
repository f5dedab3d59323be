"""The report in each of its formats, for the page, the API and the command alike."""

import base64
import json
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string

from evaluation import plots
from evaluation.render import as_latex, as_text
from evaluation.tables import report_tables, summary

# format -> media type, file ending
FORMATS = {
    "text": ("text/plain; charset=utf-8", "txt"),
    "json": ("application/json", "json"),
    "html": ("text/html; charset=utf-8", "html"),
    "latex": ("application/x-tex; charset=utf-8", "tex"),
}


def page_context(report: dict[str, Any], reference: bool) -> dict[str, Any]:
    """Plots are inlined, so that they are drawn from the same labels as the tables."""
    figures = [
        {"plot": plot, "svg": base64.b64encode(plots.draw(report, plot.key, "svg", reference)).decode()}
        for plot in plots.available(report)
    ]
    tables = report_tables(report, reference)
    return {"report": report, "summary": summary(report), "tables": tables, "figures": figures, "reference": reference}


def rendered(report: dict[str, Any], format: str, reference: bool = False) -> str:
    if format == "html":
        css = "".join((settings.STATIC_FOLDER / name).read_text("utf-8") for name in ("base.css", "report.css"))
        return render_to_string("report/standalone.html", page_context(report, reference) | {"css": css})
    if format == "json":
        return json.dumps(report, indent=2) + "\n"
    return as_latex(report) if format == "latex" else as_text(report)
