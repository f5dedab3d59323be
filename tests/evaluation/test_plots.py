from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from xml.etree import ElementTree

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from evaluation.plots import available, canvas, charts, draw
from evaluation.report import build_report
from evaluation.study import BotFacts, StatedPerplexity
from tests.evaluation.studies import Vote, measured, study_of, study_with

KEYS = ["scores", "sensibleness-specificity", "perplexity"]
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(scope="module")
def report():
    bots = [BotFacts(f"model-{number}", measured(10 * number)) for number in (1, 2, 3)]
    return build_report(study_with(*bots, BotFacts("generic"), simulated=True))


def keys(report):
    return [plot.key for plot in available(report)]


def test_only_plots_with_data_are_offered(report):
    assert keys(report) == KEYS
    assert keys(build_report(study_of([]))) == []
    assert keys(build_report(study_of([Vote(0, 0, 1)]))) == ["scores"]
    with pytest.raises(ValueError, match="no plot called 'perplexity'"):
        draw(build_report(study_of([Vote(0, 0, 1)])), "perplexity", "svg")


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_threads_draw_the_same_bytes(report, format, start):
    with ThreadPoolExecutor(4) as pool:
        files = list(pool.map(lambda key: draw(report, key, format), KEYS * 2))
    assert files[:3] == files[3:]
    assert all(file.startswith(start) for file in files)


@pytest.mark.parametrize("key", KEYS)
def test_every_plot_marks_simulated_data_and_the_papers_figures(report, key):
    plain, with_paper = (draw(report, key, "svg", reference).decode() for reference in (False, True))
    assert "<!-- Simulated data" in plain and "Meena" not in plain
    assert "From the Meena paper" in with_paper and "Human†" in with_paper


def test_the_perplexity_plot_has_its_unit_its_fit_and_a_line_for_a_bot_without_one(report):
    with canvas.styled():
        chart = charts.perplexity(report, reference=False)
    assert chart.axes.get_xlabel().startswith("Perplexity per token")
    assert any(f"R² = {report['correlations'][2]['r2']:.2f}, n = 3" in text.get_text() for text in chart.figure.texts)
    dashed = [line.get_ydata()[0] for line in chart.axes.lines if line.get_linestyle() == "--"]
    assert dashed == [100 * report["bots"][3]["ssa"]["value"]]


def test_the_least_data_still_draws():
    one_label = study_of([Vote(0, 0, 1)], bots=2)
    one_label.bots[0] = BotFacts("a", StatedPerplexity(12, "word"))
    assert available(build_report(one_label))[1].title == "Sensibleness against perplexity"
    for study in (one_label, study_of([Vote(0, 0, 0, 0)]), study_of([], overall=[(0, 0, 0, 4)])):
        report = build_report(study)
        assert all(draw(report, key, "png", reference=True) for key in keys(report))


@pytest.mark.parametrize("key", KEYS)
def test_awkward_names_stay_text_and_do_not_collide(key):
    names = [
        r"$\frac$",
        "<b>&--->",
        "中文",
        "हिन्दी 🤖",
        "x" * 300,
        "x" * 301,
        "a\x1b\nb",
        "_a",
        "",
        "org/Some-Model-7B",
    ]
    report = build_report(study_with(*(BotFacts(name, measured(20 + len(name) % 3)) for name in names)))
    ElementTree.fromstring(draw(report, key, "svg"))
    with canvas.styled():
        chart = charts.CHARTS[key](report, True)
        FigureCanvasAgg(chart.figure).draw()
        texts = chart.axes.get_yticklabels() if key == "scores" else chart.axes.texts
        boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert len({text.get_text() for text in texts}) == len(names) + 6
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(box.x0 >= 0 and box.x1 <= chart.figure.bbox.x1 for box in boxes)
