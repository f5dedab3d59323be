"""Storing what became of a job."""

import dataclasses
import logging
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from bots import BotError
from webapp.actions import live_replies, pacing, scoring, static_replies
from webapp.actions.jobs import dispatch, held
from webapp.actions.writing import writing
from webapp.models import Campaign, Failure, Job
from webapp.models.jobs import SCORING, UNFINISHED
from webapp.queries import workers
from webapp.queries.campaigns import reloaded

logger = logging.getLogger(__name__)

# Seconds before each further attempt. A live reply repeats its last one until the person has waited long enough.
RETRIES = {Job.Kind.LIVE_REPLY: (1, 2, 4, 8), Job.Kind.WARM_UP: (1, 3), Job.Kind.TRIAL: ()}
BACKGROUND_RETRIES = (1, 4, 15, 60)
LIVE_PATIENCE = timedelta(seconds=45)
LONGEST_LIVE_WAIT, LONGEST_BACKGROUND_WAIT = 20, 600
MOST_WORKERS_LOST = 5
RETRIABLE = (Job.Kind.STATIC_REPLIES, Job.Kind.PERPLEXITY, Job.Kind.WARM_UP, Job.Kind.SCORES)
WARM_UP_AGAIN = timedelta(seconds=15)  # so that a bot whose server was down comes back by itself
AFRESH = {"attempts": 0, "failures": 0, "failing_since": None}


def is_out_of_attempts(job: Job) -> bool:
    """True where its workers keep dying, as when a model doesn't fit in memory."""
    return job.attempts - job.failures > MOST_WORKERS_LOST


def complete(claimed: Job, result: Any, was_delayed: bool) -> None:
    with writing(claimed.bot.campaign_id, within_chat_of=claimed.payload.get("participant")):
        if (job := held(claimed.pk, claimed.ticket)) is None:
            return
        if was_delayed:
            pacing.note_trouble(job.bot)
        match job.kind:
            case Job.Kind.LIVE_REPLY:
                live_replies.store_reply(job, result)
            case Job.Kind.STATIC_REPLIES:
                static_replies.store_replies(job, result)
            case Job.Kind.WARM_UP:
                pacing.store_warm_up(job.bot, result)
            case Job.Kind.SCORES:
                scoring.store_scores(result)
            case Job.Kind.PERPLEXITY:
                job.bot.perplexity = dataclasses.asdict(result)
                job.bot.save(update_fields=["perplexity"])
        if job.kind == Job.Kind.TRIAL:
            Job.objects.filter(pk=job.pk).update(status=Job.Status.DONE, result=dataclasses.asdict(result))
        else:
            job.delete()
        dispatch(job.bot, job.kind)


def fail(claimed: Job, error: BotError) -> None:
    with writing(claimed.bot.campaign_id):
        if (job := held(claimed.pk, claimed.ticket)) is None:
            return
        now = timezone.now()
        job.failures, job.failing_since = job.failures + 1, job.failing_since or now
        _note_failure(job, f"{SCORING}{job.payload['metric']}: {error}" if job.kind == Job.Kind.SCORES else str(error))
        if error.retry and (wait := _seconds_until_retry(job)):
            longest = LONGEST_LIVE_WAIT if job.is_live else LONGEST_BACKGROUND_WAIT
            job.status = Job.Status.WAITING
            job.due_at = now + timedelta(seconds=max(wait, min(error.retry_after or 0, longest)))
        else:
            _give_up(job)
        job.save(update_fields=["status", "due_at", "error", "failures", "failing_since"])
        if job.status == Job.Status.FAILED and (error.retry or job.kind == Job.Kind.LIVE_REPLY):
            _keep_watch(job)
        dispatch(job.bot, job.kind)


def _note_failure(job: Job, cause: str) -> None:
    job.error = cause[:500]
    if job.kind != Job.Kind.TRIAL:
        logger.warning("Bot %r of %s failed: %s", job.bot.name, job.bot.campaign.slug, job.error)
        failure, _ = Failure.objects.get_or_create(bot=job.bot, cause=job.error)
        Failure.objects.filter(pk=failure.pk).update(count=F("count") + 1, last_at=timezone.now())


def _seconds_until_retry(job: Job) -> int | None:
    waits = RETRIES.get(Job.Kind(job.kind), BACKGROUND_RETRIES)
    if job.failures <= len(waits) and job.kind != Job.Kind.LIVE_REPLY:
        return waits[job.failures - 1]
    patience = min(LIVE_PATIENCE, timedelta(minutes=job.bot.campaign.rules.hold_minutes))
    if job.kind == Job.Kind.LIVE_REPLY and job.failing_since and timezone.now() - job.failing_since < patience:
        return waits[min(job.failures, len(waits)) - 1]
    return None


def _keep_watch(job: Job) -> None:
    """A bot that gets no chats is tried on a fixed one, again and again if its fault may pass."""
    if job.kind == Job.Kind.LIVE_REPLY and job.bot.is_broken:
        pacing.order_warm_up(job.bot)
    elif job.kind == Job.Kind.WARM_UP and job.bot.campaign.status == Campaign.Status.OPEN:
        now = timezone.now()
        wait = max(WARM_UP_AGAIN, (now - job.created_at) / 10)  # ever more rarely, since each try may be billed
        Job.objects.filter(pk=job.pk).update(status=Job.Status.WAITING, due_at=now + wait, **AFRESH)


def end_hopeless_waits() -> None:
    """Nobody may wait for ever on a worker that isn't there."""
    now, alive = timezone.now(), workers.living()
    kinds = (Job.Kind.LIVE_REPLY, Job.Kind.WARM_UP)
    late = Job.objects.filter(kind__in=kinds, status__in=UNFINISHED, created_at__lt=now - WARM_UP_AGAIN)
    for job in late.select_related("bot__campaign"):
        bot = job.bot
        if job.kind == Job.Kind.WARM_UP:
            # The other bots' replies are held until this one is timed. Its job stays, for when a worker comes.
            is_unserved = alive and not workers.hosts_of(bot, job.kind, alive)
            if bot.reply_seconds is None and (is_unserved or now - job.created_at > bot.campaign.longest_wait):
                with writing(bot.campaign_id):
                    if late.filter(pk=job.pk).exists():
                        _refresh(job)
                        pacing.store_warm_up(job.bot, [])
        elif now - job.created_at > bot.campaign.longest_wait + timedelta(seconds=(bot.spec or {}).get("timeout", 0)):
            with writing(bot.campaign_id):
                if late.filter(pk=job.pk).update(status=Job.Status.FAILED):
                    _refresh(job)
                    _note_failure(job, "No worker gave a reply in time.")
                    _give_up(job)
                    _keep_watch(job)


def _refresh(job: Job) -> None:
    job.bot.refresh_from_db()
    job.bot.campaign = reloaded(job.bot.campaign)


def _give_up(job: Job) -> None:
    job.status = Job.Status.FAILED
    match job.kind:
        case Job.Kind.LIVE_REPLY:
            live_replies.give_up(job)
        case Job.Kind.STATIC_REPLIES:
            static_replies.give_up(job)
        case Job.Kind.WARM_UP:
            pacing.store_warm_up(job.bot, [])
        case Job.Kind.SCORES:  # the metric's other batches would each fail the same slow way
            alike = Job.objects.filter(bot__campaign=job.bot.campaign, kind=job.kind, status=Job.Status.WAITING)
            alike.filter(payload__metric=job.payload["metric"]).update(status=Job.Status.FAILED, error=job.error)


def retry_failed(campaign: Campaign, kinds: Collection[str] = RETRIABLE) -> None:
    """Give everything that failed another go, and deal chats to every bot again."""
    with writing(campaign.pk):
        failed = Job.objects.filter(bot__campaign=campaign, status=Job.Status.FAILED, kind__in=kinds)
        for job in failed.filter(kind=Job.Kind.STATIC_REPLIES):
            static_replies.take_up_again(job)
        failed.update(status=Job.Status.WAITING, due_at=timezone.now(), error="", **AFRESH)
        campaign.bots.update(failed_chats_in_a_row=0)
