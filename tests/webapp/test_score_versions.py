"""Resuming and versions, in this process, where a run can be stopped half way."""

import pytest

from evaluation.metrics.interface import Scored
from tests.running_site import recorded
from webapp.actions.accounts import researcher_named
from webapp.actions.creating import create_campaign
from webapp.actions.scoring import Measured, metric_version, store_scores
from webapp.definition import from_web
from webapp.queries.scores import not_yet_scored, scorable
from webapp.queries.study import study_of

pytestmark = pytest.mark.django_db


def test_a_run_resumes_where_it_stopped_and_a_report_never_mixes_versions():
    campaign = create_campaign(researcher_named("ada"), from_web({"slug": "s", "conversations": recorded(5)}, None))
    ids = list(scorable(campaign).values_list("pk", flat=True))

    def score(version, value, at_most=5):
        metric = metric_version(campaign, "flowscore", "a scorer", version, "lower")
        dialogues = not_yet_scored(ids, metric)[:at_most]
        store_scores(Measured(metric, dialogues, [Scored(value, [value])] * len(dialogues)))
        reported = study_of(campaign).metrics["flowscore"]
        return len(dialogues), reported.version, sorted(reported.conversations.value)

    assert score("old", 1, at_most=3) == (3, "old", [1] * 3)
    assert score("old", 1) == (2, "old", [1] * 5)
    assert score("new", 2, at_most=2) == (2, "new", [2] * 2)
    assert score("old", 1) == (0, "old", [1] * 5)
