import json
from dataclasses import replace
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evaluation import scatter
from evaluation.comparison import holm
from evaluation.render import as_latex, as_text
from evaluation.report import build_report, correlation_row
from evaluation.simulation import simulate_interactive, simulate_static, simulate_third_party
from evaluation.study import BotFacts, Metric, Ratings, Scores
from evaluation.tables import report_tables
from tests.evaluation.studies import Vote, measured, metric_of, sensible_shares, study_of, study_with, with_turns
from tests.evaluation.test_report import scrambled, studies

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RATES = [(0.9, 0.6), (0.8, 0.5), (0.6, 0.4), (0.5, 0.2)]


def scored(simulate=simulate_third_party):
    study = with_turns(simulate(RATES, 25, 40))
    human = sensible_shares(study)
    noise = np.random.default_rng(0).normal(size=(5, len(human)))
    metrics = {
        "good": metric_of(study, noise[0] / 5 - human, "lower"),
        "backwards": metric_of(study, noise[1] / 5 - human, "higher"),
        "weak": metric_of(study, human + 2 * noise[2]),
        "length": metric_of(study, noise[3] / 2 - human, None, baseline=True),
        "noise": metric_of(study, noise[4], None, baseline=True),
        "turns": metric_of(study, np.zeros(len(human)), None, baseline=True),
    }
    return replace(study, metrics=metrics)


def row_of(study, metric, level="turn", target="sensibleness"):
    return correlation_row(build_report(study), metric, target, level)


def tables_of(study):
    return {table.key: table for table in report_tables(build_report(study))}


def test_a_bots_metric_is_the_mean_over_its_conversations_with_a_t_interval():
    study = scored()
    scores = study.metrics["good"].conversations
    values, report = scores.value[scores.bot == 1], build_report(study)
    oracle = [values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()]
    assert list(report["bots"][1]["metrics"]["good"].values()) == pytest.approx(oracle)
    about = {"scorer": "scorer", "version": "v1", "better": "lower", "is_baseline": False, "conversations": 100}
    assert report["metrics"]["good"] == about | {"pooled": False, "unscored": 0, "model_labelled": False}


def test_a_pooled_figure_is_bare_and_an_unscored_bot_is_null():
    study = study_of([Vote(0, 0, 1), Vote(1, 0, 1)], bots=3)
    study.metrics["perplexity"] = replace(metric_of(study, [1, nan]), bots={0: 0.25})
    figures = [bot["metrics"] for bot in build_report(study)["bots"]]
    assert [each["perplexity (metric)"] for each in figures] == [{"value": 0.25, "low": None, "high": None}, None, None]
    assert figures[0]["perplexity"] is None


def test_each_level_matches_scipy_on_the_share_of_raters():
    study = scored()
    report, metric, human = build_report(study), study.metrics["good"], sensible_shares(study)
    chat = study.replies.conversation
    levels = {
        "turn": (metric.turns.value, human),
        "conversation": (metric.conversations.value, (np.bincount(chat, human) / np.bincount(chat)).round(9)),
        "bot": np.array([(b["metrics"]["good"]["value"], b["sensibleness"]["value"]) for b in report["bots"]]).T,
    }
    for level, (x, y) in levels.items():
        row, points = correlation_row(report, "good", "sensibleness", level), scatter.points(study)
        assert row["n"] == len(x)
        assert row["pearson"]["value"] == pytest.approx(stats.pearsonr(x, y).statistic)
        assert row["spearman"]["value"] == pytest.approx(stats.spearmanr(x, y).statistic)
        assert row["r2"] == pytest.approx(stats.linregress(x, y).rvalue ** 2)
        assert points["good", "sensibleness", level].y == pytest.approx(y[np.argsort(x)])


@pytest.mark.parametrize(
    ("simulate", "sampled", "clusters"),
    [
        (simulate_static, "contexts", 25),
        (simulate_third_party, "chats", 100),
        (simulate_interactive, "participants", 0),
    ],
)
def test_turns_and_rated_conversations_cluster_as_the_scores_do(simulate, sampled, clusters):
    study = scored(simulate)
    chats = study.metrics["good"].conversations
    study.ratings["overall"] = Ratings(chats.bot, chats.conversation, np.full(100, -1), chats.value**2)
    for row in row_of(study, "good"), row_of(study, "good", "conversation", "overall"):
        assert (row["sampled"], row["clusters"]) == (sampled, clusters or len(set(study.votes.rater)))
    assert (row_of(study, "good")["ceiling"] is None) == (simulate is simulate_interactive)


def test_only_a_metric_that_goes_the_right_way_and_further_than_every_baseline_beats_them():
    report = build_report(scored())
    rows = [correlation_row(report, name, "sensibleness", "turn") for name in ("good", "backwards", "weak")]
    verdicts = [(row["good_sign"], row["right_way"], row["lead"]["beats"]) for row in rows]
    assert verdicts == [(-1, True, True), (1, False, False), (1, True, False)]
    assert [each["metric"] for each in rows[0]["baselines"]] == ["length", "noise"]
    lead, length = rows[0]["lead"], rows[0]["baselines"][0]["spearman"]["value"]
    assert lead["baseline"] == "length" and length < 0
    assert lead["difference"]["value"] == pytest.approx(length - rows[0]["spearman"]["value"])
    assert [row["lead"]["p"] for row in rows] == pytest.approx(
        holm([r["lead"]["p_raw"] for r in rows]), rel=1e-5, abs=0
    )


def test_a_baseline_is_taken_on_the_points_that_the_metric_scored():
    study = scored()
    values = study.metrics["good"].turns.value.copy()
    values[::2] = nan
    study.metrics["good"] = metric_of(study, values, "lower")
    oracle = stats.spearmanr(study.metrics["length"].turns.value[1::2], sensible_shares(study)[1::2])
    assert row_of(study, "good")["baselines"][0]["spearman"]["value"] == pytest.approx(oracle.statistic)


def test_a_copy_of_a_baseline_does_not_beat_it():
    study = scored()
    study.metrics["copy"] = metric_of(study, np.exp(study.metrics["length"].turns.value), "lower")
    lead = row_of(study, "copy")["lead"]
    assert (lead["difference"]["value"], lead["p"], lead["beats"]) == (0, 1, False)


def test_picking_the_sign_from_the_data_doubles_p():
    study = scored(simulate_static)
    study.metrics["free"] = replace(study.metrics["good"], better=None)
    free, good = row_of(study, "free"), row_of(study, "good")
    assert (free["good_sign"], free["right_way"]) == (None, None)
    assert free["lead"]["p_raw"] == pytest.approx(2 * good["lead"]["p_raw"], rel=1e-4)


def test_a_baseline_that_ranks_the_bots_as_well_is_named_in_words():
    rating = np.linspace(4.2, 3.6, 11)
    study, nothing = (
        study_of([], 11, overall=[(n, n, -1, r) for n, r in enumerate(rating)]),
        Scores(*[np.zeros(0, int)] * 3),
    )
    swapped = [1, 0, 2, 3, 5, 4, 6, 7, 8, 10, 9]
    study.metrics["flowscore"] = Metric("s", "1", "lower", nothing, nothing, dict(enumerate(1 / rating[swapped])))
    study.metrics["turns"] = Metric("s", "1", None, nothing, nothing, dict(enumerate(rating[swapped] ** 2)), True)
    table = tables_of(study)["correlations-rating-1"]
    assert table.rows[0][-1].text == "No better"
    assert 'The baseline "turns" ranks the bots at least as well as flowscore.' in table.notes[0]


def test_conversations_of_one_turn_are_in_the_json_but_not_in_the_tables():
    study = scored(simulate_static)
    assert row_of(study, "good", "conversation")["repeats_turns"]
    assert {level for _, _, level in tables_of(study)["correlations-ssa"].plots} == {"bot", "turn"}
    assert {level for _, _, level in tables_of(scored())["correlations-ssa"].plots} == {"bot", "conversation", "turn"}


def test_the_tables_give_directions_versions_and_numbers_to_sort_by():
    tables = tables_of(scored())
    assert tables["metrics"].columns[:5] == ["Bot", "backwards ↑", "good ↓", "weak ↑", "length (baseline)"]
    assert "good: scored by scorer, version v1, on 100 conversations." in tables["metrics"].notes
    table = tables["correlations-sensibleness"]
    rows = dict(zip(table.plots, table.rows, strict=True))
    good = rows["good", "sensibleness", "turn"]
    assert table.sortable and good[2].sort == row_of(scored(), "good")["pearson"]["value"]
    assert (good[0].detail, good[-1].text) == ("− is good", "Beats them")
    assert rows["backwards", "sensibleness", "turn"][-1].text == "Wrong way"
    assert any("share of raters, not the majority" in note for note in table.notes)


def test_a_long_tail_gets_a_warning():
    study = scored()
    study.metrics["fluency"] = metric_of(study, np.exp(2 * study.metrics["noise"].turns.value))
    assert any("too narrow for fluency." in note for note in tables_of(study)["correlations-ssa"].notes)


def test_perplexity_is_correlated_with_ratings_too():
    study = study_with(*(BotFacts(f"bot-{n}", measured(10 * n)) for n in (1, 2, 3)))
    study.ratings["overall"] = Ratings(*[np.arange(3)] * 3, np.array([5.0, 4, 1]))
    row = row_of(study, "perplexity", "bot", "overall")
    assert (row["spearman"]["value"], row["good_sign"], row["right_way"], row["lead"]) == (-1, -1, True, None)


def asked_again(study, **options):
    """With "sensible" also as a question of the campaign's own."""
    replies, row = study.replies, study.votes.item
    columns = replies.bot[row], replies.conversation[row], study.votes.rater, study.votes.sensible
    return replace(study, ratings={"own": Ratings(*columns, replies.turn[row], replies.context[row], True, **options)})


@pytest.mark.parametrize("simulate", [simulate_interactive, lambda *sizes: simulate_static(*sizes, votes=1)])
def test_with_one_vote_a_turn_question_gets_just_what_sensibleness_gets(simulate):
    report = build_report(asked_again(scored(simulate)))
    assert [bot["ratings"]["own"] for bot in report["bots"]] == [bot["sensibleness"] for bot in report["bots"]]
    for key in ("comparisons", "correlations"):
        own, same = ([r | {"target": ""} for r in report[key] if r["target"] == t] for t in ("own", "sensibleness"))
        assert own == same


def test_a_turn_question_is_the_mean_vote_shown_as_a_percentage():
    study = asked_again(scored())
    share, table = sensible_shares(study)[study.replies.bot == 0], tables_of(study)["rating-1"]
    assert table.columns == ["Bot", "Turns", "Share"]
    assert [cell.text for cell in table.rows[0]] == ["bot-1", str(len(share)), f"{share.mean():.1%}"]


@pytest.mark.parametrize(("better", "sign"), [("higher", -1), ("lower", 1), (None, None)])
def test_the_good_sign_follows_the_questions_direction(better, sign):
    assert row_of(asked_again(scored(simulate_static), better=better), "good", target="own")["good_sign"] == sign


@pytest.mark.parametrize("simulate", [simulate_static, simulate_interactive, simulate_third_party])
def test_order_changes_no_correlation_and_no_point(simulate):
    study = asked_again(scored(simulate))
    other = scrambled(study, 1)
    assert json.dumps(build_report(other)) == json.dumps(build_report(study))
    first, second = ({key: (*p.x, *p.y) for key, p in scatter.points(each).items()} for each in (study, other))
    assert first == second


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(studies, st.integers(0, 99), st.sampled_from([[0, 1], [0.1, 0.2, 0.7, 3, nan], [-1e300, 0, 1e-300, 5, inf]]))
def test_any_scores_give_sound_rows_in_any_order(study, seed, values):
    scores = np.random.default_rng(seed).choice(values, (3, len(study.replies.item)))
    metrics = {"a": metric_of(study, scores[0]), "b": metric_of(study, scores[1], None)}
    study = replace(study, metrics=metrics | {"length": metric_of(study, scores[2], None, baseline=True)})
    report = build_report(study)
    assert json.loads(json.dumps(report, allow_nan=False)) == report == build_report(scrambled(study, 0))
    sizes = {(row["metric"], row["target"], row["level"]): row["n"] for row in report["correlations"]}
    points = scatter.points(study)
    assert {key: len(each.x) for key, each in points.items()} == sizes
    assert all("nan" not in scatter.thumbnail(each) for each in points.values())
    for row in report["correlations"]:
        for figure in filter(None, (row["pearson"], row["spearman"])):
            assert figure["low"] is None or -1 <= figure["low"] <= figure["value"] <= figure["high"] <= 1
        assert row["ceiling"] is None or 0 <= row["ceiling"] <= 1
        if (lead := row["lead"]) and lead["p"] is not None:
            assert lead["difference"]["low"] <= lead["difference"]["value"] <= lead["difference"]["high"]
            assert lead["p_raw"] <= lead["p"] <= 1
            assert not lead["beats"] or (lead["difference"]["low"] > 0 and row["right_way"] is not False)
    assert all(len(row) == len(table.columns) for table in report_tables(report) for row in table.rows)
    assert as_text(report) and as_latex(report)
