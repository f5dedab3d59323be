"""Ordering jobs, and sending them to workers under a lease."""

import logging
import secrets
from collections.abc import Collection
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from evaluation.records import Chat
from webapp.actions.writing import writing
from webapp.celery import BACKGROUND_QUEUE, LIVE_QUEUE, RUN_JOB, WORKER_THREADS, app
from webapp.models import Bot, Campaign, Job
from webapp.models.jobs import LIVE, UNFINISHED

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
    for kind in Job.Kind:
        due = _due(Job.objects.filter(bot=OuterRef("pk"), kind=kind).filter(**only))
        for bot in bots.filter(Exists(due)):
            if _room(bot, kind):
                with writing(bot.campaign_id):
                    dispatch(bot, kind)


def dispatch(bot: Bot, kind: str) -> None:
    """Lease as many of a bot's due jobs as it may run at once. Call it inside a transaction."""
    room = _room(bot, kind)
    due = _due(bot.jobs.filter(kind=kind)).order_by("status", "due_at")
    for job_id in list(due.values_list("pk", flat=True)[:room]):
        ticket = secrets.token_hex(16)
        Job.objects.filter(pk=job_id).update(status=Job.Status.LEASED, ticket=ticket, due_at=timezone.now() + LEASE)
        transaction.on_commit(partial(_send, job_id, ticket, LIVE_QUEUE if kind in LIVE else BACKGROUND_QUEUE))


def _due(jobs: QuerySet[Job]) -> QuerySet[Job]:
    return jobs.filter(status__in=UNFINISHED, due_at__lte=timezone.now())


def _room(bot: Bot, kind: str) -> int:
    if kind == Job.Kind.STATIC_REPLIES and bot.campaign.status in (Campaign.Status.PAUSED, Campaign.Status.CLOSED):
        return 0
    running = Q(kind=kind, status=Job.Status.LEASED, due_at__gt=timezone.now())
    lanes = 1 if kind == Job.Kind.SCORES else (bot.spec or {}).get("concurrency", 1)
    room = lanes - bot.jobs.filter(running).count()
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
