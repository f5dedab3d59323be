"""What differs without Redis: one server a data folder, with the Celery worker in a thread."""

import threading

from django.conf import settings
from filelock import FileLock, Timeout

from evaluation.records import InputError
from webapp import tasks
from webapp.actions.workers import new_worker
from webapp.celery import app, options_for
from webapp.models.jobs import QUEUES
from webapp.queries.workers import use_only

_server_lock = FileLock(settings.HOME / "server.lock")


def claim_data_folder(processes: int) -> None:
    """Queues and sockets live in one process's memory, so there can be only one."""
    if not settings.EMBEDDED:
        return
    if processes > 1:
        raise InputError("More than one process needs REDIS_URL.")
    try:
        _server_lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another Turnmark server is already using {settings.HOME}.") from None


def require_redis() -> None:
    if settings.EMBEDDED:
        raise InputError("A separate worker needs REDIS_URL. Without it, `serve` runs the worker itself.")


def start_worker(**only: object) -> None:
    """`only` narrows the jobs that it takes. With Redis this does nothing: workers are processes of their own."""
    if not settings.EMBEDDED:
        return
    worker = new_worker(QUEUES, patterns=[])
    use_only(worker)
    threading.Thread(target=app.WorkController(**options_for(worker)).start, name="celery", daemon=True).start()
    tasks.keep_jobs_moving(worker, **only)


def stop_worker() -> None:
    tasks.hand_back_jobs()
