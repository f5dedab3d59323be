import logging
from contextlib import suppress
from functools import partial
from typing import Any

from celery.signals import worker_shutting_down
from django.core.management import CommandParser
from redis import RedisError

from evaluation.records import InputError
from webapp import embedded, logs, outages, pool, sweeper, tasks
from webapp.actions import workers
from webapp.celery import app, options_for
from webapp.management.base import TurnmarkCommand
from webapp.management.serving import allow_many_connections, leave
from webapp.models import Worker
from webapp.models.jobs import QUEUES
from webapp.outages import DATABASE_OUTAGE

logger = logging.getLogger(__name__)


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
        with suppress(RedisError):  # it may be starting too
            workers.check_key()
        logs.tell_of_events()
        outages.end_stalled_transactions()
        allow_many_connections()
        worker = workers.new_worker(queues, bots)
        worker_shutting_down.connect(partial(_stop_at_once, worker), weak=False)
        pool.for_task(_beat, worker)
        sweeper.repeat(partial(_beat, worker), workers.BEAT_SECONDS)
        tasks.keep_jobs_moving(worker)
        self.note(f"Worker {worker} takes {' and '.join(queues)} for {', '.join(bots) or 'any bot'}.")
        app.Worker(quiet=True, **options_for(worker)).start()


def _beat(worker: Worker) -> None:
    """A worker that can't get its jobs, or read their bots' keys, must not be sent any."""
    try:
        workers.check_key()
    except (RedisError, InputError) as error:
        logger.error("This worker can take no jobs: %s", error)
    else:
        workers.beat(worker)


def _stop_at_once(worker: Worker, **signal: Any) -> None:
    """Another worker can redo a job sooner than this one could be sure to finish it."""
    sweeper.stop()
    with suppress(*DATABASE_OUTAGE):
        pool.for_task(workers.leave, worker)
    tasks.hand_back_jobs()
    leave(0)
