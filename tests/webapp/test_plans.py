import json
import random
import re
from io import BytesIO

import pytest
import yaml
from django.template.loader import render_to_string
from rest_framework.test import APIClient

from evaluation.planning.plan import sizings
from tests.running_site import GENERIC, contexts, recorded
from tests.webapp.in_process import open_campaign
from webapp import plan_text
from webapp.actions.accounts import researcher_named
from webapp.marketplaces.money import cents_in
from webapp.plan_spec import PlanSpec
from webapp.queries.instructions import estimated_minutes, expected_participants
from webapp.queries.plans import brief_of, plan_for

pytestmark = pytest.mark.one_mode


def client_of(name):
    client = APIClient()
    client.force_authenticate(researcher_named(name))
    return client


def ask(client, status=200, **body):
    response = client.post("/api/v1/plan/", {"difference": 5, **body}, format="json")
    assert response.status_code == status, response.data
    return response.json()


def test_the_command_needs_no_database_and_agrees_with_the_api(own_site, db):
    options = ["--difference", 8, "--bots", 3, "--pay-per-hour", "12", "--fee", 25, "--no-gold", "--format", "json"]
    plan = json.loads(own_site.run("plan", *options))
    assert plan == ask(client_of("ada"), difference=8, bots=3, pay_per_hour="12", fee=25, gold=False)
    assert not list(own_site.folder.rglob("*.sqlite3"))
    paper = plan["designs"][0]
    assert paper["task"] == {"minutes": 14, "pay": "2.80"}  # four minutes to start, and 50 items of 12 seconds
    assert paper["participants"]["expected"] == -(-paper["size"] * 3 * 5 // 50)
    assert cents_in(paper["money"]["expected"]) == paper["participants"]["expected"] * 350


def test_the_text_has_a_curve_and_lines_that_make_the_planned_campaign(db):
    plan = plan_for(PlanSpec(difference=20), None)
    text = plan_text.as_text(plan)
    assert re.search(r"80% \| +[A-E*]", text) and "Never compare scores" in " ".join(text.split())
    best = next(row for row in plan["designs"] if row["key"] == plan["recommended"])
    settings = yaml.safe_load(re.search(r"(?s)# For the campaign file.*?\n\n", text)[0])
    assert settings == best["settings"]
    bots, checks = [GENERIC, GENERIC | {"name": "other"}], {"onboarding": "default", "gold": "default"}
    campaign = open_campaign(bots=bots, contexts=contexts(best["size"] + 5), **settings, **checks)
    campaign.refresh_from_db()
    assert estimated_minutes(campaign) == best["task"]["minutes"]
    assert expected_participants(campaign) == best["participants"]["most"]

    chats = next(sizings(brief_of(PlanSpec(difference=20, protocol="chat"))))
    campaign = open_campaign("chats", kind="interactive", bots=bots, **chats.settings(60), **checks)
    assert (estimated_minutes(campaign), expected_participants(campaign)) == (chats.minutes_each(60), 40)


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"pool": 20}, r"pool of 20, no number of labels is enough.* at least 27 raters"),
        ({"pool": 1}, r"pool of 1, no number of labels is enough\. It"),
        ({"pool": 16, "protocol": "chat", "difference": 4.85}, "A pool of 16 could never finish"),
        ({"pool": 40}, "from 40 people.*Your pool makes each task longer"),
        ({"available": 100}, "Your 100 contexts are too few"),
        ({"difference": 0.1, "power": 99}, "too small to detect"),
        ({"difference": 50, "bots": 100, "protocol": "recorded"}, "SSA 48 from 98.*Recommended"),
    ],
)
def test_hard_cases_are_said_plainly(asked, said):
    assert re.search(said, " ".join(plan_text.as_text(plan_for(PlanSpec(**{"difference": 5} | asked), None)).split()))


def test_bad_input_names_its_field(db):
    client = client_of("ada")
    for body, cause in [
        ({"difference": 0}, "difference: "),
        ({"baseline": 95}, "baseline: with the difference"),
        ({"power": 0.8}, "power: "),
        ({"pay_per_hour": "£9"}, "pay_per_hour: "),
        ({"pol": 20}, "did you mean pool"),
    ]:
        assert cause in ask(client, 400, **body)["detail"]


def test_a_pilot_must_be_ones_own_and_large_enough(db):
    ada, chance, chats = client_of("ada"), random.Random(1), recorded(60, "ab")
    for chat in chats:
        quality = chance.random()
        answers = [(rater, chance.random() < quality) for rater in chance.sample(range(12), 3)]
        labels = [{"rater": f"r{rater}", "sensible": yes, "specific": yes} for rater, yes in answers]
        chat["messages"][-1]["labels"] = labels
    file = BytesIO("\n".join(map(json.dumps, chats)).encode())
    file.name = "pilot.jsonl"
    assert ada.post("/api/v1/campaigns/trial/import/", {"files": file}, format="multipart").status_code < 300
    plan = ask(ada, pilot="trial")
    assert (plan["pilot"]["labels"], plan["pilot"]["raters"]) == (360, 12)
    assert plan["variances"]["rater"] < 0.6 and abs(plan["scales"]["majority"]["baseline"] - 47.5) < 10

    assert ask(client_of("eve"), 400, pilot="trial")["detail"] == "pilot: you have no campaign called trial."
    open_campaign("empty", bots=[GENERIC], contexts=contexts(2))
    assert "too little data. It has 0 labels" in ask(ada, 400, pilot="empty")["detail"]


def test_the_panel_shows_the_real_defaults_and_sends_nothing_with_the_campaign():
    panel = render_to_string("parts/plan.html")
    assert " name=" not in panel and set(re.findall(r'data-plan="(\w+)"', panel)) <= set(PlanSpec.model_fields)
    shown = dict(re.findall(r'data-plan="(\w+)"[^>]* placeholder="(?!No limit)([^"]+)"', panel))
    assert len(shown) > 5 and shown == {name: str(PlanSpec.model_fields[name].default) for name in shown}
