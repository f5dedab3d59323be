from contextlib import suppress
from functools import partial
from typing import Any

from celery.signals import worker_shutting_down
from django.core.management import CommandParser

from webapp import embedded, logs, pool, sweeper, tasks
from webapp.actions import workers
from webapp.celery import app, options_for
from webapp.management.base import TurnmarkCommand
from webapp.management.serving import allow_many_connections, leave
from webapp.models import Worker
from webapp.models.jobs import QUEUES
from webapp.outages import DATABASE_OUTAGE


class Command(TurnmarkCommand):
    help = "Runs a Celery worker, for use with REDIS_URL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queues", nargs="+", choices=QUEUES, default=QUEUES, help="Default: all of them.")
        parser.add_argument(
            "--bots",
            nargs="+",
            default=[],
            metavar="PATTERN",
            help="Host only bots whose name, model or kind matches, such as 'Qwen/*'. Default: all the others.",
        )

    def handle(self, *, queues: list[str], bots: list[str], **options: Any) -> None:
        embedded.require_redis()
        workers.check_clock()
        logs.tell_of_events()
        allow_many_connections()
        worker = workers.new_worker(queues, bots)
        worker_shutting_down.connect(partial(_stop_at_once, worker), weak=False)
        workers.beat(worker)
        sweeper.repeat(partial(workers.beat, worker), workers.BEAT_SECONDS)
        tasks.keep_jobs_moving(worker)
        self.note(f"Worker {worker} takes {' and '.join(queues)} for {', '.join(bots) or 'any bot'}.")
        app.Worker(quiet=True, **options_for(worker)).start()


def _stop_at_once(worker: Worker, **signal: Any) -> None:
    """Another worker can redo a job sooner than this one could be sure to finish it."""
    sweeper.stop()
    with suppress(*DATABASE_OUTAGE):
        pool.for_task(workers.leave, worker)
    tasks.hand_back_jobs()
    leave(0)
