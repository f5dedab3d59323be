"""Ordering jobs, and sending them to workers under a lease."""

import logging
import random
import secrets
from collections import Counter
from collections.abc import Collection
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from evaluation.records import Chat
from webapp.actions.pacing import note_trouble
from webapp.actions.writing import writing
from webapp.celery import RUN_JOB, WORKER_THREADS, app
from webapp.models import Bot, Campaign, Job, Worker
from webapp.models.jobs import LIVE, UNFINISHED, queue_for
from webapp.queries import workers

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)
BACKGROUND_JOBS = WORKER_THREADS // 2  # the other threads stay free for people who are waiting
TRIAL_KEPT = timedelta(hours=1)


def order_perplexity(bot: Bot) -> None:
    measurable = bot.is_local and bot.campaign.data_files.filter(purpose="reference").exists()
    if measurable:
        bot.jobs.create(kind=Job.Kind.PERPLEXITY)


def order_trial(bot: Bot, messages: Chat, seed: int) -> Job:
    with writing(bot.campaign_id):
        bot.jobs.filter(kind=Job.Kind.TRIAL, due_at__lt=timezone.now() - TRIAL_KEPT).delete()
        job = bot.jobs.create(kind=Job.Kind.TRIAL, payload={"messages": messages, "seed": seed})
        dispatch(bot, job.kind)
    return job


def dispatch_due(**only: object) -> None:
    """Send what is new, what has waited out a retry, and what a dead worker or a lost message left behind."""
    bots = Bot.objects.exclude(campaign__status=Campaign.Status.HIDDEN).select_related("campaign")
    alive = workers.living()
    for kind in Job.Kind:
        due = _due(Job.objects.filter(bot=OuterRef("pk"), kind=kind).filter(**only))
        for bot in bots.filter(Exists(due)):
            if workers.hosts_of(bot, kind, alive) and _room(bot, kind):
                with writing(bot.campaign_id):
                    dispatch(bot, kind)


def dispatch(bot: Bot, kind: str) -> None:
    """Lease as many of a bot's due jobs as it may run at once, each to a worker. Call it inside a transaction."""
    due = _due(bot.jobs.filter(kind=kind)).order_by("status", "due_at").values_list("pk", "status", "worker")
    if not (jobs := list(due[: _lanes(bot, kind)])) or not (hosts := workers.hosts_of(bot, kind, workers.living())):
        return
    load = _jobs_running_on(hosts)
    for job_id, status, preferred in jobs[: _room(bot, kind)]:
        worker = min(hosts, key=lambda host: (host.pk != preferred, load[host.pk], random.random()))
        load[worker.pk] += 1
        ticket, now = secrets.token_hex(16), timezone.now()
        if status == Job.Status.LEASED:
            logger.warning("A job's lease lapsed; it goes to worker %s", worker)
            note_trouble(bot)
        # Still due, since its worker may have renewed it a moment ago.
        leased = _due(Job.objects.filter(pk=job_id))
        if leased.update(status=Job.Status.LEASED, ticket=ticket, worker=worker.pk, due_at=now + LEASE):
            transaction.on_commit(partial(_send, job_id, ticket, worker.own_queue(queue_for(kind))))


def _jobs_running_on(hosts: list[Worker]) -> Counter[str]:
    return Counter(Job.objects.filter(status=Job.Status.LEASED).values_list("worker", flat=True) if hosts[1:] else [])


def _lanes(bot: Bot, kind: str) -> int:
    is_batched = kind == Job.Kind.SCORES or (kind == Job.Kind.STATIC_REPLIES and bot.kind == "generic")
    return 1 if is_batched else bot.concurrency


def _due(jobs: QuerySet[Job]) -> QuerySet[Job]:
    return jobs.filter(status__in=UNFINISHED, due_at__lte=timezone.now())


def _room(bot: Bot, kind: str) -> int:
    if kind == Job.Kind.STATIC_REPLIES and bot.campaign.status in (Campaign.Status.PAUSED, Campaign.Status.CLOSED):
        return 0
    running = Q(kind=kind, status=Job.Status.LEASED, due_at__gt=timezone.now())
    room = _lanes(bot, kind) - bot.jobs.filter(running).count()
    if kind not in LIVE and room > 0:
        room = min(room, BACKGROUND_JOBS - Job.objects.filter(running).count())
    return max(room, 0)


def _send(job_id: int, ticket: str, queue: str) -> None:
    try:
        app.send_task(RUN_JOB, (job_id, ticket), queue=queue, ignore_result=True)
    except Exception as error:
        # The request has been stored and must succeed; the job is sent again when its lease ends.
        logger.warning("A job could not be queued: %s", error)


def claim(job_id: int, ticket: str) -> Job | None:
    """The job under a new ticket, or None if the task is stale or a duplicate."""
    own_ticket = secrets.token_hex(16)
    with writing():
        Job.objects.filter(pk=job_id, ticket=ticket, status=Job.Status.LEASED).update(
            ticket=own_ticket, due_at=timezone.now() + LEASE, attempts=F("attempts") + 1
        )
    return Job.objects.filter(pk=job_id, ticket=own_ticket).select_related("bot__campaign").first()


def _still_held(jobs: Collection[Job]) -> QuerySet[Job]:
    return Job.objects.filter(
        pk__in=[job.pk for job in jobs], ticket__in=[job.ticket for job in jobs], status=Job.Status.LEASED
    )


def renew(jobs: Collection[Job]) -> None:
    for job in jobs:  # one at a time, since several row locks at once could deadlock with a dispatch
        with writing():
            _still_held([job]).update(due_at=timezone.now() + LEASE)


def hand_back(jobs: Collection[Job]) -> None:
    """A worker that is stopping frees its jobs at once, and the bot is not blamed."""
    with writing():
        _still_held(jobs).update(status=Job.Status.WAITING, due_at=timezone.now(), attempts=F("attempts") - 1)


def is_still_held(job: Job) -> bool:
    return _still_held([job]).exists()
