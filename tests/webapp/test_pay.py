"""Who is owed what, approving, and forgetting who they were."""

import csv
import io

import pytest
from django.apps import apps

from tests.webapp.paying import Desk
from webapp.actions.erasing import drop_ids, erase
from webapp.marketplaces.money import part_of
from webapp.models.participants import PAY
from webapp.queries.payments import pay_figures, unsettled


def everything_stored():
    return str([list(model.objects.values()) for model in apps.get_app_config("webapp").get_models()])


def test_a_part_is_rounded_up_to_a_cent_and_no_further():
    for whole in range(1, 60):
        assert [part_of(300, done / whole) for done in range(whole)] == [-(-300 * n // whole) for n in range(whole)]


def test_without_an_api_the_download_says_what_each_ending_is_due(db):
    desk = Desk(marketplace="connect", pay="2.50", currency="USD")
    for ending in PAY:
        desk.person(ending, ending, share=1 / 3)
    desk.person("=1+1", "")
    desk.person('Zoë, "Z"', excluded="careless", withdrawn=True)
    content = desk.client.get("/api/v1/campaigns/study/pay/owed/").content.decode("utf-8-sig")
    assert {row["id"]: row["due"] for row in csv.DictReader(io.StringIO(content))} == {
        **dict.fromkeys(["finished", "no_more_work", "bot_failed", "no_partner", "reported", 'Zoë, "Z"'], "2.50"),
        **dict.fromkeys(["left_early", "full"], "0.84"),
        **dict.fromkeys(["failed_test", "no_consent", "'=1+1"], "0.00"),
    }
    assert desk.figures("owed", "confirmed", "minimum") == ("16.68", None, "7.50")
    assert unsettled(desk.campaign) is None


def test_hourly_pay_is_at_the_median_time_of_those_who_finished(study, django_assert_num_queries):
    assert study.figures("median_minutes", "hourly", "below_minimum") == (None, None, False)
    study.person("left", "left_early", minutes=1)
    for minutes in (10, 30, 600):
        study.person(f"m{minutes}", minutes=minutes)
    assert study.figures("median_minutes", "hourly", "below_minimum") == (30, "6.00", False)
    study.person("slow", minutes=30.02)
    assert study.figures("median_minutes", "hourly", "below_minimum") == (pytest.approx(30.01), "5.99", True)
    with django_assert_num_queries(6):
        pay_figures(study.campaign)


def test_approval_follows_our_record_and_counts_only_once_prolific_confirms(study, prolific):
    study.worker("ann")
    study.worker("excluded", excluded="careless")
    study.worker("withdrawn", "bot_failed", withdrawn=True)
    study.worker("borrowed_a_code", "failed_test", "AWAITING REVIEW")
    prolific.arrive("never_joined", "AWAITING REVIEW")
    study.person("not_on_prolific")
    state = study.post("approve/")
    assert (state["not_joined"], state["no_submission"]) == (1, 1)
    assert [list(study.lines(show=show)) for show in ("not_joined", "no_submission")] == [
        ["never_joined"],
        ["not_on_prolific"],
    ]
    assert not any(line["paid"] for line in study.lines().values())
    assert study.figures("confirmed", "owed") == ("0.00", "12.00")
    study.settle_down()
    assert {name for name, line in study.lines().items() if line["paid"]} == {"ann", "excluded", "withdrawn"}
    assert (study.figures("confirmed", "owed", "charged"), list(study.lines(show="owed"))) == (
        ("9.00", "3.00", "11.25"),
        ["not_on_prolific"],
    )
    study.post("approve/", participants=["borrowed_a_code", "never_joined"])
    study.settle_down()
    assert study.figures("confirmed", "owed") == ("15.00", "3.00")
    assert "nobody has no submission" in study.post("approve/", 400, participants=["nobody"])


@pytest.mark.parametrize("times_out_meanwhile", [False, True])
def test_a_timed_out_submission_is_not_shown_as_paid_and_gets_its_pay_as_a_bonus(study, prolific, times_out_meanwhile):
    study.worker("slow")
    if times_out_meanwhile:
        study.post("approve/")
    prolific.submission_of("slow")["status"] = "TIMED-OUT"
    study.settle_down()
    study.post("approve/")
    line = study.lines()["slow"]
    assert (line["paid"], line["owed"], "can't be approved" in line["refusal"]) == (False, "3.00", True)
    study.post("bonuses/pay/", **study.quote(to="suggested"))
    assert study.figures("confirmed", "owed") == ("0.00", "3.00")
    prolific.submission_of("slow")["status"] = "AWAITING REVIEW"
    study.post("approve/")
    assert "has their pay as a bonus" in study.post("approve/", 409, participants=["slow"])
    study.settle_down()
    assert (prolific.status_of("slow"), prolific.bonuses_of("slow")) == ("AWAITING REVIEW", [300])
    assert study.figures("confirmed", "owed") == ("3.00", "0.00")


def test_someone_who_started_twice_is_approved_once(study, prolific):
    prolific.arrive("ann", "RETURNED")
    study.worker("ann")
    study.post("approve/")
    study.settle_down()
    assert [each["status"] for each in prolific.submissions.values()] == ["RETURNED", "APPROVED"]
    assert study.figures("confirmed", "owed") == ("3.00", "0.00")


def test_a_large_study_is_approved_in_batches_and_listed_in_pages(study, prolific):
    prolific.page_size = 200
    for n in range(1001):
        study.worker(f"person{n}")
    study.post("approve/")
    study.settle_down()
    assert (prolific.count("bulk-approve"), study.figures("confirmed", "owed")) == (2, ("3003.00", "0.00"))
    assert list(study.lines(page=10**6)) == ["person0"]


def test_ids_are_dropped_once_all_is_settled_and_no_sync_brings_them_back(study, prolific):
    study.worker("first-person")
    study.worker("second-person", "left_early", share=0.5)
    assert "still recruiting" in unsettled(study.campaign)
    study.post("stop/")
    assert "Press Sync" in unsettled(study.campaign)
    study.post("approve/")
    assert unsettled(study.campaign).startswith("2 people are still owed pay")
    study.post("bonuses/pay/", **study.quote(to="suggested"))
    study.settle_down()
    study.post("bonuses/pay/", **study.quote())
    assert unsettled(study.campaign).startswith("1 person is waiting for a bonus")
    study.settle_down()
    prolific.arrive("unsynced-person", "RETURNED")
    study.call("POST", "close/")
    drop_ids(study.campaign, even_if_unpaid=False)
    study.post("sync/")
    assert [name for name in ("-person", *prolific.submissions) if name in everything_stored()] == []
    assert study.figures("confirmed", "owed") == ("4.79", "0.00")


@pytest.mark.parametrize("is_synced", [False, True])
def test_one_erased_person_stays_erased(study, prolific, is_synced):
    gone, _ = study.worker("gone-person", status="TIMED-OUT"), study.worker("staying")
    if is_synced:
        study.post("approve/")
        quote = study.quote()
    assert unsettled(study.campaign, gone)
    erase(gone, even_if_unpaid=True)
    if is_synced:
        study.post("bonuses/pay/", 409, **quote)
    prolific.submission_of("gone-person")["status"] = "APPROVED"
    study.post("approve/")
    study.settle_down()
    stored = everything_stored()
    assert "gone-person" not in stored and prolific.submission_of("gone-person")["id"] not in stored
    assert study.figures("confirmed", "owed") == ("6.00", "0.00")


@pytest.mark.parametrize("marketplace", ["none", "prolific", "connect", "other", "invitation"])
def test_the_page_shows_ids_as_text_for_every_marketplace(db, marketplace):
    desk = Desk(marketplace=marketplace)
    desk.person("<b>ann</b>")
    page = desk.client.get("/campaigns/study/pay/").content.decode()
    assert "&lt;b&gt;ann" in page and "<b>ann" not in page and ("Save token" in page) == (marketplace == "prolific")
