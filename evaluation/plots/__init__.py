"""The report's plots. matplotlib is imported on the first draw."""

from dataclasses import dataclass
from typing import Literal

from evaluation.metrics.catalogue import marked
from evaluation.report import Report, correlation_row, target_estimate
from evaluation.scatter import Points
from evaluation.ssa import TARGETS
from evaluation.tables import SIMULATED, TITLES, fixed, is_share, percent, printable, rating_names

Format = Literal["svg", "pdf", "png"]


@dataclass(frozen=True)
class Plot:
    key: str
    title: str
    description: str  # serves as alt text


def available(report: Report) -> list[Plot]:
    """The plots that this report has the data for."""
    plots = []
    if targets := score_targets(report):
        target = targets[-1]
        values = [(bot["name"], score["value"]) for bot in report["bots"] if (score := target_estimate(bot, target))]
        share = is_share(report, target)
        listed = ", ".join(f"{name} {percent(v) + '%' if share else fixed(v, 3)}" for name, v in values)
        plots.append(
            Plot("scores", "Scores", f"Each bot with its 95% interval. {TITLES.get(target, target)}: {listed}.")
        )
    if "specificity" in targets:
        description = "Each bot is a point with 95% intervals. The higher and the further right, the better."
        plots.append(Plot("sensibleness-specificity", "Sensibleness against specificity", description))
    if score_name := perplexity_target(report):
        title = f"{TITLES[score_name]} against perplexity"
        description = f"{title} per {report['perplexity_unit']}. A bot without a perplexity is a horizontal line."
        plots.append(Plot("perplexity", title, description))
    if report["simulated"]:
        return [Plot(plot.key, f"{plot.title} (simulated data)", f"{plot.description} {SIMULATED}") for plot in plots]
    return plots


def draw(report: Report, key: str, format: Format, reference: bool = False) -> bytes:
    """One of the available plots, always as the same bytes. `reference` adds the Meena paper's figures."""
    plot = next((plot for plot in available(report) if plot.key == key), None)
    if plot is None:
        raise ValueError(f"This report has no plot called {key!r}.")
    _check_format(format)
    from evaluation.plots import canvas, charts

    with canvas.styled():
        return charts.CHARTS[key](report, reference and report["protocol"] is not None).save(format, plot.title)


def draw_scatter(report: Report, points: Points, metric: str, target: str, level: str, format: Format) -> bytes:
    """One of the report's correlations, from its entry in `evaluation.scatter.points`."""
    row = correlation_row(report, metric, target, level)
    if row is None:
        raise ValueError(f"This report has no correlation of {metric!r} with {target!r} per {level!r}.")
    _check_format(format)
    from evaluation.plots import canvas, scatter

    title = printable(f"{TITLES.get(target, target)} against {marked(metric)}, per {level}")
    with canvas.styled():
        chart = scatter.scatter(report, points, row)
        return chart.save(format, f"{title} (simulated data)" if report["simulated"] else title)


def _check_format(format: str) -> None:
    if format not in ("svg", "pdf", "png"):
        raise ValueError(f"A plot can be svg, pdf or png, not {format!r}.")


def score_targets(report: Report) -> list[str]:
    """What the scores plot shows: the scores that exist, or failing those one rating."""
    scores = [target for target in TARGETS if any(bot[target] for bot in report["bots"])]
    return scores or sorted(rating_names(report), key=lambda name: name != "overall")[:1]


def perplexity_target(report: Report) -> str | None:
    measured = [bot for bot in report["bots"] if bot["metrics"]["perplexity"]]
    return next((target for target in ("ssa", "sensibleness") if any(bot[target] for bot in measured)), None)
