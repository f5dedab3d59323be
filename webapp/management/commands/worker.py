from typing import Any

from celery.signals import worker_shutting_down
from django.core.management import CommandParser

from webapp import embedded, tasks
from webapp.celery import QUEUES, app
from webapp.management.base import TurnmarkCommand
from webapp.management.serving import leave


def _stop_at_once(**signal: Any) -> None:
    """Another worker can redo a job sooner than this one could be sure to finish it."""
    tasks.hand_back_jobs()
    leave(0)


class Command(TurnmarkCommand):
    help = "Runs a Celery worker, for use with REDIS_URL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queues", nargs="+", choices=QUEUES, default=QUEUES, help="Default: all of them.")

    def handle(self, *, queues: list[str], **options: Any) -> None:
        embedded.require_redis()
        worker_shutting_down.connect(_stop_at_once)
        tasks.keep_jobs_moving()
        self.note(f"The worker is taking jobs from: {', '.join(queues)}")
        app.Worker(queues=queues, quiet=True, without_heartbeat=True, without_mingle=True, without_gossip=True).start()
