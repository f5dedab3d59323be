"""A few long-lived threads for database work, so that a process's connections are bounded and reused."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import close_old_connections

T = TypeVar("T")

# Apart, so that no number of slow reports can keep a label waiting.
_participant_threads = ThreadPoolExecutor(4, "participant")
_request_threads = ThreadPoolExecutor(8, "request")
_task_threads = ThreadPoolExecutor(4, "task-database")


def _submit(threads: ThreadPoolExecutor, function: Callable[..., T], *args: Any) -> Future[T]:
    def with_working_connection() -> T:
        close_old_connections()
        return function(*args)

    return threads.submit(with_working_connection)


async def for_participant(function: Callable[..., T], *args: Any) -> T:
    return await asyncio.wrap_future(_submit(_participant_threads, function, *args))


async def for_request(function: Callable[..., T], *args: Any) -> T:
    return await asyncio.wrap_future(_submit(_request_threads, function, *args))


def for_task(function: Callable[..., T], *args: Any) -> T:
    return _submit(_task_threads, function, *args).result()
