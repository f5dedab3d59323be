"""The Celery app. Tasks carry only a job's id and ticket: the database holds the work."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from celery import Celery
from django.conf import settings

from webapp.models import Worker

logger = logging.getLogger(__name__)

RUN_JOB = "turnmark.run_job"
WORKER_THREADS = 512  # started only as needed; most just wait for a remote bot

_sender = ThreadPoolExecutor(1, "queueing")

# No Django fix-up: it puts the current folder on sys.path, and tasks reach the database through webapp.pool.
app = Celery("turnmark", fixups=[], include=["webapp.tasks"])
app.conf.update(
    broker_url=settings.CELERY_BROKER_URL,
    broker_transport_options=settings.CELERY_BROKER_TRANSPORT_OPTIONS,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_consumer="webapp.tasks.reconnecting:PromptConsumer",
    worker_pool="threads",
    worker_concurrency=WORKER_THREADS,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)


def options_for(worker: Worker) -> dict[str, Any]:
    queues = [worker.own_queue(queue) for queue in worker.queues]
    return {"queues": queues, "without_heartbeat": True, "without_mingle": True, "without_gossip": True}


def send_job(job_id: int, ticket: str, queue: str, lease: timedelta) -> None:
    """Never waits, and never fails: the call that ordered the job is stored, and a lost job is sent again."""
    ordered_at, deadline = time.time(), time.monotonic() + lease.total_seconds()

    def send() -> None:
        while time.monotonic() < deadline:
            try:
                app.send_task(RUN_JOB, (job_id, ticket, ordered_at), queue=queue, ignore_result=True)
                return
            except Exception as error:
                logger.warning("A job could not be queued: %s", error)
                time.sleep(0.5)

    _sender.submit(send)
