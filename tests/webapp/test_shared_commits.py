import threading
from concurrent.futures import wait

import pytest
from django.contrib.auth.models import User
from django.db import OperationalError, connection

from webapp.actions import shared_commits
from webapp.actions.shared_commits import SharedCommits
from webapp.actions.writing import writing

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite shares commits."),
]


@pytest.fixture(autouse=True)
def time_for_a_whole_batch(monkeypatch):
    monkeypatch.setattr(shared_commits, "LONGEST_WORK", 60)


def add(name, then=lambda: None):
    def call():
        with writing():
            User.objects.create(username=name)
            then()

    return call


def failures_together(*calls):
    lane, started, queued = SharedCommits(), threading.Event(), threading.Event()
    lane.submit(lambda: started.set() or queued.wait())
    started.wait()
    answers = [lane.submit(call) for call in calls]
    queued.set()
    return [type(answer.exception()) for answer in answers], set(User.objects.values_list("username", flat=True))


def test_a_failed_call_undoes_only_itself():
    failures, stored = failures_together(add("a"), add("b", lambda: 1 / 0), add("c"))
    assert (failures, stored) == ([type(None), ZeroDivisionError, type(None)], {"a", "c"})


def test_when_sqlite_rolls_everything_back_its_calls_fail_and_the_next_starts_afresh():
    failures, stored = failures_together(add("a"), lambda: connection.connection.rollback(), add("c"))
    assert (failures, stored) == ([OperationalError, OperationalError, type(None)], {"c"})


def test_what_is_under_way_goes_before_what_is_new():
    lane, queued, order = SharedCommits(), threading.Event(), []
    lane.submit(queued.wait, is_under_way=True)
    answers = [lane.submit(lambda n=n: order.append(n), is_under_way=n % 2 == 1) for n in range(4)]
    queued.set()
    wait(answers)
    assert order == [1, 3, 0, 2]
