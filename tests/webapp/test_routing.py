"""Which worker gets a job, and what happens when there is none."""

import time
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.openai_server import Answer
from tests.running_site import PRODUCTION, eventually, hosted
from tests.webapp.in_process import GENERIC, YES, answer, living_worker, look, open_chats, write
from webapp.actions import jobs, outcomes, pacing, work
from webapp.models import Job, Worker
from webapp.queries.progress import progress_of
from webapp.queries.workers import hosts_of, living
from webapp.tasks.resending import first_answer

QWEN = {"name": "big", "kind": "transformers", "model": "Qwen/Qwen3-8B"}


def silence(worker):
    Worker.objects.filter(pk=worker.pk).update(seen_at=timezone.now() - timedelta(seconds=7))


def age(jobs, **how_long):
    jobs.update(created_at=timezone.now() - timedelta(**how_long))


@pytest.mark.django_db
@pytest.mark.parametrize("pattern", ["big", "qwen/*", "transformers"])
def test_a_bot_goes_to_the_worker_that_names_it_and_else_to_one_that_takes_any(pattern):
    big, generic = open_chats([QWEN, GENERIC]).bots.all()
    anything, named, _ = living_worker(), living_worker(pattern), living_worker(pattern, queues=["background"])
    assert (hosts_of(big, "live_reply", living()), hosts_of(generic, "live_reply", living())) == ([named], [anything])
    silence(named)
    assert hosts_of(big, "live_reply", living()) == [anything]


@pytest.mark.django_db
def test_a_model_in_one_worker_s_folder_goes_to_that_worker(settings, tmp_path):
    [bot], _ = open_chats([{"kind": "transformers", "model": "lab/ours"}]).bots.all(), living_worker()
    settings.MODELS_FOLDER = tmp_path
    (tmp_path / "lab/ours").mkdir(parents=True)
    holder = living_worker()
    assert hosts_of(bot, "live_reply", living()) == [holder]


@pytest.mark.django_db
def test_chats_are_spread_over_workers_and_each_stays_with_its_own_while_that_lives():
    campaign, workers = open_chats(), [living_worker(), living_worker()]
    people = [work.join(campaign, f"person {number}", None) for number in range(4)]

    def exchange():
        Worker.objects.filter(pk__in=[worker.pk for worker in workers]).update(seen_at=timezone.now())
        for person in people:
            write(person)
        sent = list(Job.objects.order_by("pk"))
        for job, person in zip(sent, people, strict=True):
            answer(job)
            work.label(person, look(person)["ask"], YES)
        return [job.worker for job in sent]

    first = exchange()
    assert sorted(first) == sorted([worker.pk for worker in workers] * 2)
    workers.append(living_worker())
    assert exchange() == exchange() == first
    silence(dead := workers.pop(0))
    later = exchange()
    assert [before == after for before, after in zip(first, later, strict=True)] == [pk != dead.pk for pk in first]
    assert exchange() == later


@pytest.mark.django_db
def test_a_reply_waits_for_a_worker_and_the_dashboard_says_so():
    campaign, _ = open_chats(), living_worker("another")
    write(person := work.join(campaign, "someone", None))
    assert (Job.objects.get().status, progress_of(campaign)["bots"][0]["no_worker"]) == ("waiting", True)
    pacing.welcome(living_worker())
    jobs.dispatch_due()
    answer(Job.objects.get())
    bot = progress_of(campaign)["bots"][0]
    assert (look(person)["step"], bot["no_worker"]) == ("label", False)
    assert bot["reply_seconds"] is None, "an outage must not pass for the bot's speed"


@pytest.mark.django_db
def test_someone_whose_reply_no_worker_takes_gets_a_code_in_the_end():
    write(person := work.join(open_chats(), "someone", None))
    for minutes, step in (9, "wait"), (11, "done"):
        age(Job.objects, minutes=minutes)
        outcomes.end_hopeless_waits()
        assert look(person)["step"] == step


@pytest.mark.django_db
def test_a_bot_without_a_worker_gets_no_chats_and_holds_up_no_other_s_replies():
    campaign, _ = open_chats([QWEN, GENERIC], reply_delay="auto"), living_worker("generic")
    campaign.bots.filter(name="generic").update(reply_seconds=[0])
    people = [work.join(campaign, name, None) for name in "ab"]
    for person in people:
        write(person)
    for job in Job.objects.filter(kind="live_reply", bot__name="generic"):
        answer(job)
    assert [look(person)["step"] for person in people] == ["wait"] * 2
    age(Job.objects, seconds=20)
    outcomes.end_hopeless_waits()
    eventually(lambda: [look(person)["step"] for person in people] == ["label"] * 2, 2)


@pytest.mark.skipif(not PRODUCTION, reason="Without Redis the server is the only worker.")
def test_real_workers_that_share_no_folder_take_only_their_own_bots(own_site, bot_server):
    own_site.env["TURNMARK_SECRET_KEY"] = "the same on every machine" * 2
    own_site.start_worker = lambda: None
    campaign = own_site.start().campaign(kind="interactive", bots=[hosted(bot_server, key="sk-1")])
    own_site.env["TURNMARK_HOME"] = str(own_site.folder / "another machine")
    own_site.spawn("worker", "--bots", "generic")
    assert own_site.campaign(kind="interactive", bots=[GENERIC]).join().exchange()["step"] == "write"
    person = campaign.join()
    person.write()
    assert (campaign.progress_of("hosted")["no_worker"], bot_server.requests) == (True, [])
    worker = own_site.spawn("worker", "--bots", "host*")
    assert (person.wait()["step"], bot_server.requests[0].headers["authorization"]) == ("label", "Bearer sk-1")
    worker.terminate()
    assert (worker.wait(), campaign.progress_of("hosted")["no_worker"]) == (0, True)


def test_a_bot_that_failed_chat_after_chat_comes_back_by_itself(site, bot_server):
    bot_server.default = Answer(status=500)
    campaign = site.campaign(kind="interactive", bots=[hosted(bot_server)], hold_minutes=0.03)
    people = [campaign.join() for _ in range(5)]
    for person in people:
        person.write()
    assert {person.wait()["ending"] for person in people} == {"bot_failed"}
    late = campaign.join()
    assert late.state["reason"] == "broken"
    bot_server.default = Answer()
    eventually(lambda: late.call("state")["step"] == "write")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ([(0, "first")], ("first", False)),
        ([(5, "hung"), (0, "second")], ("second", True)),
        ([(1, "slow"), (0, ValueError()), (5, "hung"), (5, "hung"), (0, "one too many")], ("slow", False)),
    ],
)
def test_a_silent_request_is_sent_again_alongside_and_the_first_answer_wins(script, expected):
    answers = iter(script)

    def ask():
        seconds, result = next(answers)
        time.sleep(seconds)
        if isinstance(result, Exception):
            raise result
        return result

    assert first_answer(ask, patience=0.15) == expected
