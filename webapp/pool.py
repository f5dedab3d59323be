"""A few long-lived threads for database work, so that a process's connections are bounded and reused."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

from django.db import close_old_connections, connection

from webapp.actions.shared_commits import SharedCommits

T = TypeVar("T")

_request_threads = ThreadPoolExecutor(8, "request")
_task_threads = ThreadPoolExecutor(4, "task-database")
_starting = threading.Lock()


def _submit(threads: ThreadPoolExecutor, call: Callable[[], T]) -> Future[T]:
    def with_working_connection() -> T:
        close_old_connections()
        return call()

    return threads.submit(with_working_connection)


@cache
def _brief_lane() -> Callable[[Callable[[], Any]], Future[Any]]:
    """Apart from the rest, so that no number of slow reports can keep a label or a reply waiting."""
    if connection.vendor == "sqlite":
        return SharedCommits().submit
    return partial(_submit, ThreadPoolExecutor(4, "brief-calls"))


def briefly(function: Callable[..., T], *args: Any) -> Future[T]:
    """For a few quick queries that a participant is waiting on."""
    with _starting:
        submit = _brief_lane()
    return submit(partial(function, *args))


async def for_participant(function: Callable[..., T], *args: Any) -> T:
    return await asyncio.wrap_future(briefly(function, *args))


async def for_request(function: Callable[..., T], *args: Any) -> T:
    return await asyncio.wrap_future(_submit(_request_threads, partial(function, *args)))


def for_task(function: Callable[..., T], *args: Any) -> T:
    return _submit(_task_threads, partial(function, *args)).result()
