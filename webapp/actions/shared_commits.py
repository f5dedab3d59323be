"""Brief calls that share one commit. SQLite has one writer, and a sync to disk takes longer than a call."""

import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from queue import PriorityQueue
from typing import Any

from django.db import OperationalError, close_old_connections, connection

from webapp.actions.writing import writing

WORK_FOR_A_COMMIT = 6  # times as long as the last commit took: a slow disk gets larger batches
LONGEST_WORK = 0.05

Call = tuple[Callable[[], Any], Future[Any]]


class SharedCommits:
    """Runs whatever is waiting in one transaction. No call is answered before that is on disk."""

    def __init__(self) -> None:
        self._waiting: PriorityQueue[tuple[bool, int, Call]] = PriorityQueue()
        self._numbers = itertools.count()
        self._seconds = LONGEST_WORK
        threading.Thread(target=self._work, name="brief-calls", daemon=True).start()

    def submit(self, call: Callable[[], Any], is_under_way: bool = False) -> Future[Any]:
        """What is under way goes first, or a burst of messages would all get their replies as late as the last."""
        answer: Future[Any] = Future()
        self._waiting.put((not is_under_way, next(self._numbers), (call, answer)))
        return answer

    def _work(self) -> None:
        while True:
            calls = [self._waiting.get()[2]]
            try:
                outcomes = self._in_one_transaction(calls)
            except Exception as error:
                outcomes = [(None, error)] * len(calls)
            for (_, answer), (result, failure) in zip(calls, outcomes, strict=True):
                with suppress(InvalidStateError):  # its caller has left
                    answer.set_exception(failure) if failure else answer.set_result(result)

    def _in_one_transaction(self, calls: list[Call]) -> list[tuple[Any, Exception | None]]:
        """Adds to `calls` while others are waiting and there is time."""
        close_old_connections()
        with writing():
            deadline, changes = time.monotonic() + self._seconds, connection.connection.total_changes
            outcomes = [_outcome(calls[0][0])]
            while not self._waiting.empty() and time.monotonic() < deadline:
                calls.append(self._waiting.get()[2])
                outcomes.append(_outcome(calls[-1][0]))
            done = time.monotonic()
        if connection.connection.total_changes > changes:
            self._seconds = min(WORK_FOR_A_COMMIT * (time.monotonic() - done), LONGEST_WORK)
        return outcomes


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
