"""A worker's coming and going."""

import logging
import socket
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.utils import timezone
from redis import RedisError

from evaluation.records import InputError
from webapp import reach
from webapp.actions.writing import writing
from webapp.keys import key_fingerprint
from webapp.models import Worker
from webapp.queries.health import shared_redis
from webapp.queries.workers import SILENCE

logger = logging.getLogger(__name__)

SITE_KEY = "turnmark.key"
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


def announce_key() -> None:
    """The site tells its workers which secret key it has."""
    if settings.REDIS_URL:
        with suppress(RedisError):
            shared_redis().set(SITE_KEY, key_fingerprint(), ex=20)


def check_key() -> None:
    if shared_redis().get(SITE_KEY) not in (None, key_fingerprint().encode()):
        raise InputError("The site has another secret key. Set TURNMARK_SECRET_KEY to the site's.")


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
