from datetime import timedelta

import pytest
from django.utils import timezone

from evaluation.records import InputError
from webapp.actions.accounts import researcher_named
from webapp.models.participants import PAY
from webapp.models.payments import ProlificStudy
from webapp.queries.endings import shared_code
from webapp.queries.prolific_draft import check_link

DRAFT = {"places": 4, "minutes": 15}


def test_the_draft_has_the_pay_in_cents_and_a_code_for_every_ending(desk, prolific):
    state = desk.post("draft/", at_once=2, description="1 < 2\n\n<b>Go</b>", **DRAFT)
    made = prolific.study
    assert (made["reward"], made["total_available_places"], made["estimated_completion_time"]) == (300, 4, 15)
    assert made["submissions_config"] == {"max_concurrent_submissions": 2}
    assert made["description"] == "<p>1 &lt; 2</p><p>&lt;b&gt;Go&lt;/b&gt;</p>"
    assert made["external_study_url"] == desk.call("GET", "pay/")["link"]
    codes = {
        each["code"]: (each["code_type"], *(a["action"] for a in each["actions"])) for each in made["completion_codes"]
    }
    assert {ending: codes[shared_code(desk.campaign, ending)] for ending in PAY} == {
        "finished": ("COMPLETED", "MANUALLY_REVIEW"),
        **dict.fromkeys(["no_more_work", "bot_failed", "no_partner", "reported"], ("OTHER", "MANUALLY_REVIEW")),
        **dict.fromkeys(["left_early", "full"], ("OTHER", "REQUEST_RETURN")),
        "failed_test": ("FAILED_ATTENTION_CHECK", "REQUEST_RETURN"),
        "no_consent": ("NO_CONSENT", "REQUEST_RETURN"),
    }
    assert (desk.campaign.rules.study_id, state["quote"]) == (made["id"], {"places": 4, "cost": "15.00"})


def test_a_changed_campaign_is_published_only_once_its_draft_is_updated(desk, prolific):
    desk.post("draft/", **DRAFT)
    for change, cost in ({"completion_code": "OURS"}, "15.00"), ({"pay": "4.00"}, "20.00"):
        shown = desk.post("sync/")["quote"]["cost"]
        desk.call("PATCH", "", **change)
        assert "Update draft" in desk.post("publish/", 409, cost=shown)
        assert desk.post("draft/", **DRAFT)["quote"]["cost"] == cost
    assert desk.post("publish/", cost="20.00")["status"] == "active"
    assert (len(prolific.studies), prolific.study["reward"], len(prolific.study["completion_codes"])) == (1, 400, 5)


def test_no_draft_is_made_in_another_currency_or_under_the_minimum(desk, prolific):
    assert "5.80 GBP an hour, and Prolific's minimum is 6.00. Pay at least 3.10" in desk.post("draft/", 400, minutes=31)
    prolific.currency = "USD"
    assert "the workspace pays in USD, and the campaign in GBP" in desk.post("draft/", 400, **DRAFT)
    assert prolific.studies == {}


def test_a_draft_that_was_made_longer_on_prolific_is_held_to_the_minimum_too(desk, prolific):
    desk.post("draft/", places=4, minutes=30)
    prolific.study["estimated_completion_time"] = 30.5
    assert "minimum is 6.00" in desk.post("publish/", 400, cost="15.00")


@pytest.mark.parametrize("host", ["127.0.0.1:8000", "localhost", "[::1]", "192.168.1.4", "gpu-box", "mine.local"])
def test_a_link_that_the_crowd_cannot_reach_is_refused(settings, host):
    settings.PROLIFIC_URL = "https://api.example.org/api/v1/"
    check_link("https://study.example.org/c/study/")
    with pytest.raises(InputError, match="TURNMARK_URL"):
        check_link(f"http://{host}/c/study/")


def test_a_draft_whose_answer_was_lost_is_taken_up(desk, prolific):
    prolific.fail("POST studies/$", done=True)
    desk.post("draft/", 400, **DRAFT)
    assert [desk.post("draft/", **DRAFT)["id"]] == list(prolific.studies)


def test_a_draft_that_may_yet_appear_is_waited_for(desk, prolific):
    prolific.fail("POST studies/$", 504)
    desk.post("draft/", 400, **DRAFT)
    assert "already been asked" in desk.post("draft/", 409, **DRAFT)
    ProlificStudy.objects.update(asked_at=timezone.now() - timedelta(minutes=11))
    assert [desk.post("draft/", **DRAFT)["id"]] == list(prolific.studies)


def test_a_draft_that_was_deleted_on_prolific_is_made_again(desk, prolific):
    desk.post("draft/", **DRAFT)
    prolific.studies.clear()
    assert desk.post("draft/", **DRAFT)["id"] == prolific.study["id"] == desk.campaign.rules.study_id


def test_publishing_takes_an_open_campaign_and_the_cost_that_was_shown(desk, prolific):
    desk.post("draft/", **DRAFT)
    desk.call("POST", "pause/")
    assert "Open the campaign" in desk.post("publish/", 409, cost="15.00")
    desk.call("POST", "open/")
    prolific.fee_percent, prolific.balance = 50, 1799
    assert "The cost is 18.00 GBP, not 15.00" in desk.post("publish/", 409, cost="15.00")
    assert desk.post("publish/", 400, cost="18.00") == "Prolific refused: Insufficient funds."
    assert desk.call("GET", "prolific/")["published"] is False
    prolific.balance = 5000
    for _ in range(2):
        assert desk.post("publish/", cost="18.00")["status"] == "active"
    assert prolific.balance == 3200


def test_the_terms_are_fixed_by_publishing_even_if_its_answer_is_lost(desk, prolific):
    desk.post("draft/", **DRAFT)
    prolific.fail("transition", done=True)
    assert "Press Sync" in desk.post("publish/", 400, cost="15.00")
    drifts = {"pay": "2.00", "currency": "USD", "marketplace": "none", "completion_code": "X", "id_parameter": "id"}
    for name, value in (drifts | {"study_id": None}).items():
        assert desk.call("PATCH", "", 400, **{name: value}).startswith(f"{name}: can't change")
    desk.call("PATCH", "", hold_minutes=5, pay="3")
    assert desk.post("sync/")["status"] == "active"


def test_the_pay_can_follow_a_study_that_was_changed_and_published_on_prolific(desk, prolific):
    desk.post("draft/", **DRAFT)
    prolific.study.update(reward=350, status="ACTIVE")
    assert desk.post("sync/")["differs_in"] == ["pay"]
    desk.call("PATCH", "", pay="3.50")
    assert desk.call("GET", "prolific/")["differs_in"] == []


def test_recruiting_is_paused_resumed_stopped_and_given_more_places(study, prolific):
    changes = ["pause/", "pause/", "resume/", "stop/"]
    assert [study.post(change)["status"] for change in changes] == ["paused", "paused", "active", "completed"]
    assert "above the 4" in study.post("cost/", 400, places=3)
    quote, balance = study.post("cost/", places=6)["quote"], prolific.balance
    assert "The cost is 11.25" in study.post("places/", 409, places=7, cost=quote["cost"])
    prolific.fail("PATCH", done=True)
    for _ in range(2):
        state = study.post("places/", **quote)
    assert (state["status"], state["places"], state["quote"], balance - prolific.balance) == ("active", 6, None, 750)


def test_only_the_owner_spends(study):
    study.campaign.shared_with.add(colleague := researcher_named("grace"))
    study.client.force_login(colleague)
    for path in ("draft", "cost", "publish", "places", "resume", "approve", "bonuses", "bonuses/pay", "bonuses/settle"):
        study.post(f"{path}/", 403)
    for method, path in ("PUT", "token"), ("DELETE", "token"), ("DELETE", "bonuses"):
        study.call(method, f"prolific/{path}/", 403)
    assert (study.post("sync/")["status"], study.post("pause/")["status"]) == ("active", "paused")


def test_the_token_is_sealed_and_never_shown(study, prolific, settings):
    assert "doesn't accept the token" in study.call("PUT", "prolific/token/", 400, token="another")
    assert "sécret" not in study.call("PUT", "prolific/token/", 400, token="a sécret")
    pages = ["/campaigns/study/pay/", *(f"/api/v1/campaigns/study/{path}" for path in ("", "pay/", "prolific/"))]
    shown = [study.client.get(page).content.decode() for page in pages]
    assert prolific.token not in str([shown, list(ProlificStudy.objects.values())])
    settings.SECRET_KEY = "another key"
    study.client.force_login(study.campaign.owner)
    assert "Enter it again" in study.post("sync/", 409)
    study.call("DELETE", "prolific/token/")
    assert "enter a Prolific token" in study.post("sync/", 409)
