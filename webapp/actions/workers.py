"""A worker's coming and going."""

import logging
import socket
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from evaluation.records import InputError
from webapp import reach
from webapp.actions.writing import writing
from webapp.models import Worker
from webapp.queries.workers import SILENCE

logger = logging.getLogger(__name__)

BEAT_SECONDS = SILENCE.total_seconds() / 4
CLOCK_ERROR = timedelta(seconds=2)
FORGOTTEN_AFTER = timedelta(minutes=1)


def new_worker(queues: list[str], patterns: list[str]) -> Worker:
    return Worker(machine=socket.gethostname(), queues=queues, patterns=patterns)


def check_clock() -> None:
    """Leases and reply times are written on one machine and read on another."""
    if connection.vendor == "sqlite":
        return
    with connection.cursor() as cursor:
        before = timezone.now()
        cursor.execute("SELECT clock_timestamp()")
        theirs = cursor.fetchone()[0]
    if (error := max(before - theirs, theirs - timezone.now())) > CLOCK_ERROR:
        raise InputError(f"This machine's clock and the database's differ by {error.total_seconds():.0f} s. Use NTP.")


def beat(worker: Worker) -> None:
    worker.folders = reach.registered_models()
    with writing():
        worker.seen_at = timezone.now()
        worker.save()


def leave(worker: Worker) -> None:
    with writing():
        Worker.objects.filter(pk=worker.pk).delete()


def forget_the_dead() -> None:
    for worker in Worker.objects.filter(seen_at__lt=timezone.now() - FORGOTTEN_AFTER):
        logger.warning("Worker %s went silent at %s UTC", worker, f"{worker.seen_at:%H:%M:%S}")
        leave(worker)
