"""The Celery app. Tasks carry only a job's id and ticket: the database holds the work."""

from celery import Celery
from django.conf import settings

LIVE_QUEUE = "replies"
BACKGROUND_QUEUE = "background"
QUEUES = [LIVE_QUEUE, BACKGROUND_QUEUE]
RUN_JOB = "turnmark.run_job"
WORKER_THREADS = 512  # started only as needed; most just wait for a remote bot

# No Django fix-up: it puts the current folder on sys.path, and tasks reach the database through webapp.pool.
app = Celery("turnmark", fixups=[], include=["webapp.tasks"])
app.conf.update(
    broker_url=settings.CELERY_BROKER_URL,
    broker_transport_options=settings.CELERY_BROKER_TRANSPORT_OPTIONS,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_default_queue=BACKGROUND_QUEUE,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_pool="threads",
    worker_concurrency=WORKER_THREADS,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)
