"""Who waits at the door, and the bound on a bot's bill."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.webapp.in_process import YES, answer, living_worker, look, open_chats, write
from webapp.actions import work
from webapp.actions.accounts import revoke_access
from webapp.actions.campaigns import change_settings
from webapp.actions.expiring import free_expired_holds
from webapp.actions.joining import join
from webapp.models import Job, Participant
from webapp.queries.chats import live_bots
from webapp.queries.door import capacity
from webapp.queries.progress import progress_of

pytestmark = pytest.mark.django_db
ONE_TURN = {"min": 1, "max": 1}


@pytest.fixture(autouse=True)
def remote_bots_that_are_never_called(settings):
    settings.PRIVATE_BOT_HOSTS = ["127.0.0.1"]


def remote(name="remote", **settings):
    return {"name": name, "kind": "openai", "url": "http://127.0.0.1/v1", "model": "any", **settings}


def crowd(campaign, count):
    people = [join(campaign, f"person {campaign.participants.count()}", None) for _ in range(count)]
    return people, [look(person) for person in people]


def exchange(person):
    living_worker()
    write(person)
    answer(Job.objects.get())
    return work.label(person, look(person)["ask"], YES)


def seen(person, **how_long_ago):
    Participant.objects.filter(pk=person.pk).update(seen_at=timezone.now() - timedelta(**how_long_ago))


def test_people_come_in_in_their_order_and_nobody_waits_between_their_own_chats():
    campaign = open_chats(chats_at_once=1, bot_turns=ONE_TURN, conversations_per_participant=2)
    (inside, first, second), states = crowd(campaign, 3)
    assert [(s["step"], s["reason"], s["place"], s["seconds"]) for s in states[1:]] == [
        ("wait", "queue", 1, 60),
        ("wait", "queue", 2, 120),
    ]
    assert "number 2 in line, and the wait is about 2 min." in states[2]["message"]
    assert progress_of(campaign)["participants"]["in_line"] == 2
    assert (exchange(inside)["step"], look(first)["seconds"]) == ("write", 30)
    assert exchange(inside)["step"] == "done"
    assert (look(second)["place"], look(first)["step"], look(second)["place"]) == (2, "write", 1)


def test_those_who_walk_away_hold_nobody_up():
    (inside, gone, patient), _ = crowd(open_chats(chats_at_once=1), 3)
    seen(inside, minutes=4)
    seen(gone, seconds=31)
    assert (look(patient)["step"], look(gone)["place"]) == ("write", 1)


def test_only_work_renews_a_hold_and_revoking_frees_it():
    (inside, waiting), _ = crowd(open_chats(chats_at_once=1), 2)
    until = Participant.objects.get(pk=inside.pk).hold_until
    work.leave_comment(inside, "Still here.")
    assert Participant.objects.get(pk=inside.pk).hold_until == until
    revoke_access(inside)
    free_expired_holds()
    assert look(waiting)["step"] == "write"


def test_nobody_is_asked_to_wait_for_chats_that_those_ahead_will_take():
    _, states = crowd(open_chats(chats_at_once=1, conversations_per_bot=3, conversations_per_participant=1), 4)
    assert [state.get("reason") for state in states] == [None, "queue", "queue", "held"]


@pytest.mark.parametrize(
    ("bots", "seconds", "workers", "places"),
    [
        ([remote(concurrency=1)], [4], 1, 4),  # 0.7 of a quarter of a reply a second, each 24 s
        ([remote(concurrency=64)], [2], 1, 492),
        ([remote("slow", concurrency=1), remote("quick")], [4, 1], 1, 8),
        ([{"name": name, "kind": "transformers", "model": name} for name in "ab"], [1, 1], 1, 22),
        ([{"name": name, "kind": "transformers", "model": name} for name in "ab"], [1, 1], 2, 44),
    ],
)
def test_the_door_follows_the_busiest_bot_or_worker(bots, seconds, workers, places):
    campaign = open_chats(bots)
    stored = list(campaign.bots.all())
    for bot, usual in zip(stored, seconds, strict=True):
        bot.reply_seconds = [usual, usual, 30]
    for _ in range(workers):
        living_worker()
    assert capacity(campaign, stored) == places


def test_a_backlog_at_one_bot_shuts_the_door_to_all_until_it_clears():
    campaign, _ = open_chats([remote("a"), remote("b")]), living_worker()
    [inside], _ = crowd(campaign, 1)
    write(inside)
    Job.objects.update(created_at=timezone.now() - timedelta(seconds=10))
    [late], [state] = crowd(campaign, 1)
    assert state["reason"] == "queue"
    answer(Job.objects.get())
    assert look(late)["step"] == "write"


def test_strangers_who_keep_leaving_chats_use_no_more_than_the_bot_s_limit():
    campaign = open_chats(bot_turns={"min": 2, "max": 2}, replies_per_bot=5)
    while (state := look(person := crowd(campaign, 1)[0][0]))["step"] == "write":
        while state["step"] == "write":
            state = work.skip(person, exchange(person)["turns"][-1]["id"])
    assert (state["reason"], campaign.bots.get().live_replies) == ("spent", 4)
    assert progress_of(campaign)["bots"][0]["spent"]
    assert change_settings(campaign, {"replies_per_bot": "auto"}).reply_limit == 500
    assert look(person)["step"] == "write"


@pytest.mark.django_db
def test_a_bot_of_which_there_are_only_imported_turns_gets_no_chats():
    campaign = open_chats()
    campaign.bots.create(name="imported")
    assert [bot.name for bot in live_bots(campaign)] == ["generic"]
