"""Participants as a bot: writing replies to fixed contexts, and answering each other."""

import json

import pytest
from django.utils import timezone

from tests.running_site import GENERIC, contexts
from tests.webapp.in_process import (
    NO,
    YES,
    label_with,
    let_time_run_out,
    living_worker,
    look,
    newcomer,
    numbered,
    open_campaign,
    open_chats,
    report_of,
    write,
)
from webapp.actions import excluding, work
from webapp.actions.previews import create_preview
from webapp.actions.writing import ConflictError
from webapp.models import Complaint, Label, Participant, Turn
from webapp.queries.participants import participant_with_work

pytestmark = pytest.mark.django_db
HUMAN = {"name": "people", "kind": "human"}


def static(count=4, **rules):
    return open_campaign(bots=[HUMAN | {"replies_each": 2}, numbered("bot", count)], contexts=contexts(count), **rules)


def do_all(person, answers=YES):
    """What they wrote, and what they were shown."""
    written, seen = [], []
    while (state := look(person))["step"] in ("write", "label"):
        if state["step"] == "write":
            written.append(f"By {person.pk}: {len(written)}")
            write(person, written[-1])
        else:
            seen.append(state["turns"][-1]["text"])
            work.label(person, state["ask"], answers)
    return written, seen


def test_people_write_the_replies_and_others_label_them():
    campaign = static(raters=2)
    writers = [newcomer(campaign) for _ in range(2)]
    for person in writers * 2:
        assert (look(person)["step"], look(person)["as_bot"]) == ("write", True)
        write(person, f"By {person.pk}")
    for person in (*writers, newcomer(campaign)):
        written, seen = do_all(person)
        assert (written, f"By {person.pk}" in seen) == ([], False)
    assert [(bot["name"], bot["turns"], bot["labels"]) for bot in report_of(campaign)["bots"]] == [
        ("people", 4, 8),
        ("bot", 4, 8),
    ]


def test_someone_who_has_nothing_left_to_label_writes_beyond_their_share():
    written, seen = do_all(newcomer(static()))
    assert (len(written), sorted(seen)) == (4, [f"bot {n}" for n in range(4)])


def test_a_written_reply_is_stored_once_and_one_that_is_skipped_or_left_goes_to_another():
    campaign = static(1)
    skipper, idler, writer = (newcomer(campaign) for _ in range(3))
    work.skip(skipper, after := look(skipper)["turns"][-1]["id"])
    assert [look(person)["step"] for person in (idler, writer)] == ["write", "wait"]
    with pytest.raises(ConflictError, match="not asked"):
        work.label(idler, after, YES)
    let_time_run_out(Participant.objects)
    assert write(writer, "Mine.") == work.send_message(writer, after, "Mine.")
    for person, cause in ((idler, "went to someone else"), (writer, "moved on"), (skipper, "skipped")):
        with pytest.raises(ConflictError, match=cause):
            work.send_message(person, after, "Another.")
    assert list(Turn.objects.filter(conversation__bot__name="people", position=1).values_list("text")) == [("Mine.",)]


def test_an_excluded_writer_s_replies_don_t_count_and_a_withdrawn_one_s_are_written_anew():
    campaign = static(1, raters=1)
    writer, rater = newcomer(campaign), newcomer(campaign)
    write(writer, "My secret.")
    label_with(writer, lambda _: YES)
    work.report(rater, look(rater)["ask"], "Rude", False)
    assert label_with(rater, lambda _: NO) == ["My secret."]
    for change, turns in ((lambda: excluding.exclude(writer, "careless"), 0), (lambda: excluding.include(writer), 1)):
        change()
        excluding.exclude(rater, "hasty")
        excluding.include(rater)
        assert report_of(campaign)["bots"][0]["turns"] == turns
    work.withdraw(writer)
    assert not Turn.objects.filter(text__contains="secret").exists() and not Complaint.objects.exists()
    assert [len(each) for each in do_all(newcomer(campaign))] == [1, 1]
    assert len(label_with(newcomer(campaign), lambda _: YES)) == 1


def test_a_preview_shows_the_writing_and_changes_nothing():
    campaign = static()
    assert len(do_all(newcomer(create_preview(campaign)))[0]) == 2
    assert not Turn.objects.filter(conversation__bot__campaign=campaign, text__startswith="By").exists()


def paired(bots=(HUMAN,), **rules):
    campaign = open_chats(bots, **{"bot_turns": {"min": 2, "max": 2}, "conversations_per_participant": 1, **rules})
    responder, chatter = newcomer(campaign), newcomer(campaign)
    assert (look(responder)["step"], look(responder)["reason"]) == ("wait", "partner")
    assert (look(chatter)["step"], look(responder)["step"]) == ("write", "wait")
    return campaign, responder, chatter


def exchange(responder, chatter, text="Hello."):
    assert write(chatter, text)["step"] == "wait"
    assert look(responder)["turns"][-1]["text"] == text
    write(responder, f"To {text}")
    assert look(chatter)["turns"][-1]["text"] == f"To {text}"
    return work.label(chatter, look(chatter)["ask"], YES)


def ending(person):
    state = look(person)
    return state["ending"], state["pay"]


def test_two_people_chat_and_only_the_one_who_did_not_write_a_reply_labels_it():
    campaign, responder, chatter = paired()
    exchange(responder, chatter, "One.")
    after = look(responder)["turns"][-2]["id"]
    assert work.send_message(responder, after, "To One.")["step"] == "wait"
    with pytest.raises(ConflictError):
        work.label(responder, look(responder)["turns"][-1]["id"], YES)
    exchange(responder, chatter, "Two.")
    assert ending(responder) == ending(chatter) == ("finished", "full")
    assert list(Label.objects.values_list("rater", flat=True)) == [chatter.pseudonym] * 2
    assert report_of(campaign)["bots"][0]["turns"] == 2


def test_nothing_tells_the_one_who_labels_that_a_person_answers():
    living_worker()
    campaign = open_chats([HUMAN, GENERIC], conversations_per_bot=1)
    people = [newcomer(campaign) for _ in range(3)]
    chatters = [person for person in people if look(person)["step"] == "write"]
    states = [json.loads(json.dumps([look(person), write(person)])) for person in chatters]
    for state in (state for theirs in states for state in theirs):
        state["turns"] = [(turn["speaker"], turn["text"]) for turn in state["turns"]]
    assert len(states) == 2 and states[0] == states[1]


@pytest.mark.parametrize("goes", ["leaves", "skips", "is silent"])
def test_the_one_who_answers_is_paid_if_the_other_goes(goes):
    _, responder, chatter = paired()
    state = exchange(responder, chatter)
    if goes == "is silent":
        let_time_run_out(Participant.objects.filter(pk=responder.pk))
        assert write(chatter)["ending"] == "bot_failed"
    else:
        work.leave(chatter) if goes == "leaves" else work.skip(chatter, state["turns"][-1]["id"])
    assert ending(responder) == ("no_partner", "full")
    assert Label.objects.count() == 1


@pytest.mark.parametrize("goes", ["leaves", "withdraws", "is silent"])
def test_the_one_who_labels_is_paid_as_after_a_bot_s_failure_if_the_other_goes(goes):
    campaign, responder, chatter = paired()
    exchange(responder, chatter)
    write(chatter, "Still there?")
    {"leaves": work.leave, "withdraws": work.withdraw}.get(goes, lambda _: let_time_run_out(Participant.objects))(
        responder
    )
    assert (ending(chatter), ending(responder)) == (("bot_failed", "full"), ("left_early", "part"))
    assert Turn.objects.filter(text="To Hello.").exists() == (goes != "withdraws")
    assert (campaign.bots.get().running_chats, campaign.bots.get().is_broken) == (0, False)


@pytest.mark.parametrize(("bots", "then"), [([HUMAN], "done"), ([HUMAN, GENERIC], "write")])
def test_the_wait_for_a_partner_ends_in_pay_or_in_another_chat(bots, then):
    campaign = open_chats(bots)
    campaign.bots.exclude(name="people").update(dropped_chats=1)
    assert look(person := newcomer(campaign))["reason"] == "partner"
    Participant.objects.update(waits_until=timezone.now())
    assert look(person)["step"] == then
    assert participant_with_work(person.pk).ending == ("no_partner" if then == "done" else "")


def test_excluding_the_one_who_answered_takes_the_chat_out_and_has_it_replaced():
    campaign, responder, chatter = paired(conversations_per_bot=1)
    for _ in range(2):
        exchange(responder, chatter)
    excluding.exclude(responder, "careless")
    assert (report_of(campaign)["labels"], look(newcomer(campaign))["reason"]) == (0, "partner")
    excluding.include(responder)
    assert (report_of(campaign)["labels"], campaign.bots.get().finished_chats) == (2, 1)


def test_an_excluded_person_is_asked_to_write_no_more():
    write(person := newcomer(static()))
    work.skip(person, look(person)["turns"][-1]["id"])
    excluding.exclude(person, "careless")
    assert len(do_all(person)[0]) <= 1  # the one in their hands


def test_a_withdrawal_reaches_previews_and_pays_the_partner():
    campaign = static(1, slug="static")
    write(writer := newcomer(campaign), "My secret.")
    create_preview(campaign)
    work.withdraw(writer)
    assert not Turn.objects.filter(text="My secret.").exists()
    _, responder, chatter = paired()
    work.withdraw(chatter)
    assert ending(responder) == ("no_partner", "full")


def test_a_chat_that_is_long_enough_counts_as_finished_when_the_one_who_answers_leaves():
    campaign, responder, chatter = paired(bot_turns={"min": 1, "max": 2})
    exchange(responder, chatter)
    work.leave(responder)
    assert (write(chatter)["pay"], campaign.bots.get().finished_chats) == ("full", 1)
