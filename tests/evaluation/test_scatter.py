import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from evaluation.plots import canvas, charts, draw, draw_scatter
from evaluation.render import as_latex, as_text
from evaluation.report import build_report, correlation_row
from evaluation.scatter import Points, points, thumbnail
from evaluation.simulation import simulate_static
from evaluation.study import BotFacts
from tests.evaluation.studies import Vote, measured, metric_of, sensible_shares, study_of, study_with, with_turns
from tests.evaluation.test_tracking import asked_again, scored

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
AWKWARD = "<b>$\\frac$&-->_%\x1b[2J\n中文"


def drawn(study, *key, format="svg"):
    return draw_scatter(build_report(study), points(study)[key], *key, format)


def awkward():
    study = asked_again(scored(simulate_static))
    metrics = {AWKWARD + name: replace(metric, scorer=AWKWARD) for name, metric in study.metrics.items()}
    return replace(study, metrics=metrics, ratings={AWKWARD: study.ratings["own"]})


@pytest.mark.parametrize("n", [0, 1, 11, 30_000])
def test_a_thumbnail_is_small_and_needs_no_styles(n):
    svg = thumbnail(Points(np.arange(n, dtype=float), np.sin(np.arange(n)), ["secret"] * n))
    dots = ElementTree.fromstring(svg)[1].get("d").count("M")
    assert min(n, 140) <= dots <= min(n, 150)
    assert "currentColor" in svg and "style" not in svg and "secret" not in svg and len(svg) < 2500


def test_a_plot_of_bots_has_their_names_its_figures_and_the_mark_of_simulated_data():
    study = scored(simulate_static)
    svg, row = drawn(study, "good", "ssa", "bot").decode(), correlation_row(build_report(study), "good", "ssa", "bot")
    r = f"Pearson r = {row['pearson']['value']:.2f}".replace("-", "−")
    assert all(text in svg for text in ("bot-4", "n = 4 bots", r, "good (lower is better)", "<!-- Simulated data"))
    assert svg.encode() == drawn(study, "good", "ssa", "bot")


def test_thirty_thousand_points_make_a_small_file():
    study = with_turns(simulate_static([(0.8, 0.5)], 30_000, 50, votes=3))
    study.metrics["m"] = metric_of(study, sensible_shares(study) + np.random.default_rng(0).normal(size=30_000))
    assert len(drawn(study, "m", "ssa", "turn")) < 150_000


@pytest.mark.parametrize("values", [[0, 0, 0], [1, 2, np.nan], [-1e308, 0, 1e308], [1e200, 1e201, 1e202]])
def test_degenerate_points_still_draw(values):
    study = study_of([Vote(0, 0, 1), Vote(1, 0, 0), Vote(2, 0, 1)], bots=3)
    study.metrics["m"] = metric_of(study, values)
    assert all(drawn(study, "m", "sensibleness", level, format="pdf") for level in ("bot", "turn"))


def test_a_correlation_that_the_report_lacks_is_refused():
    with pytest.raises(ValueError, match="no correlation of 'm'"):
        draw_scatter(build_report(study_of([])), Points(np.zeros(0), np.zeros(0)), "m", "ssa", "bot", "svg")


def test_the_perplexity_plot_takes_its_fit_from_the_perplexity_row():
    study = with_turns(study_with(*(BotFacts(f"bot-{n}", measured(n**3)) for n in (2, 3, 4, 9))))
    study.metrics["a"] = metric_of(study, study.replies.bot % 2)
    report = build_report(study)
    r2 = correlation_row(report, "perplexity", "ssa", "bot")["r2"]
    report["correlations"].reverse()
    with canvas.styled():
        assert any(f"R² = {r2:.2f}" in text.get_text() for text in charts.perplexity(report, False).figure.texts)


def test_a_share_alone_is_plotted_as_a_percentage():
    study = study_of([], polite=[(0, 0, 0, 1), (0, 1, 0, 0)])
    study.ratings["polite"] = replace(study.ratings["polite"], is_share=True)
    assert b"polite (% of raters)" in draw(build_report(study), "scores", "svg")


def test_names_of_metrics_and_questions_stay_text():
    study = awkward()
    assert as_text(build_report(study)).replace("\n", "").isprintable()
    ElementTree.fromstring(drawn(study, AWKWARD + "good", AWKWARD, "turn"))


def test_the_text_fits_a_wide_terminal_however_many_metrics():
    study = scored(simulate_static)
    study.metrics.update({f"metric_{n}": study.metrics["good"] for n in range(12)})
    assert max(map(len, as_text(build_report(study)).splitlines())) <= 120


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_correlation_tables_compile(tmp_path):
    latex = as_latex(build_report(awkward()))
    assert "Correlation with SSA, per turn" in latex
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + "\n"
    (tmp_path / "paper.tex").write_text(document + latex + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", errors="replace")
    assert result.returncode == 0, result.stdout[-1000:]
