"""Brief calls that share one commit. SQLite has one writer, and a sync to disk takes longer than a call."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

from django.db import OperationalError, close_old_connections, connection

from webapp.actions.writing import writing

MOST_CALLS = 24

Call = tuple[Callable[[], Any], Future[Any]]


class SharedCommits:
    """Runs whatever is waiting in one transaction. No call is answered before that is on disk."""

    def __init__(self) -> None:
        self._waiting: SimpleQueue[Call] = SimpleQueue()
        threading.Thread(target=self._work, name="brief-calls", daemon=True).start()

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        answer: Future[Any] = Future()
        self._waiting.put((call, answer))
        return answer

    def _work(self) -> None:
        while True:
            calls = [self._waiting.get()]
            while len(calls) < MOST_CALLS and not self._waiting.empty():
                calls.append(self._waiting.get())
            if calls := [(call, answer) for call, answer in calls if answer.set_running_or_notify_cancel()]:
                _answer(calls)


def _answer(calls: list[Call]) -> None:
    try:
        close_old_connections()
        with writing():
            outcomes = [_outcome(call) for call, _ in calls]
    except Exception as error:
        outcomes = [(None, error)] * len(calls)
    for (_, answer), (result, failure) in zip(calls, outcomes, strict=True):
        if failure:
            answer.set_exception(failure)
        else:
            answer.set_result(result)


def _outcome(call: Callable[[], Any]) -> tuple[Any, Exception | None]:
    """A call's own transaction is a savepoint here, so its failure undoes nothing of the others'."""
    try:
        outcome = call(), None
    except Exception as error:
        outcome = None, error  # type: ignore[assignment]
    # But a full disk makes SQLite roll everything back, and then nobody may be told that their label is stored.
    if connection.needs_rollback or not connection.connection.in_transaction:
        raise OperationalError("A transaction was rolled back.")
    return outcome
