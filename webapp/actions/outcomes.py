"""Storing what became of a job."""

import dataclasses
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from bots import BotError
from webapp.actions import live_replies, pacing, scoring, static_replies
from webapp.actions.jobs import dispatch, is_still_held
from webapp.actions.writing import writing
from webapp.models import Campaign, Failure, Job
from webapp.queries.campaigns import reloaded

# Seconds before each further attempt. A person who is waiting can't be kept as long.
LIVE_RETRIES = (1, 3)
BACKGROUND_RETRIES = (1, 4, 15, 60)
LONGEST_LIVE_WAIT, LONGEST_BACKGROUND_WAIT = 20, 600
RETRIABLE = (Job.Kind.STATIC_REPLIES, Job.Kind.PERPLEXITY, Job.Kind.WARM_UP, Job.Kind.SCORES)
WARM_UP_AGAIN = timedelta(seconds=30)  # so that a bot whose server was down comes back by itself


def _retries(job: Job) -> tuple[int, ...]:
    return LIVE_RETRIES if job.is_live or job.kind == Job.Kind.WARM_UP else BACKGROUND_RETRIES


def is_out_of_attempts(job: Job) -> bool:
    """True where its workers keep dying, as when a model doesn't fit in memory."""
    return job.attempts > len(_retries(job)) + 2


def complete(job: Job, result: Any) -> None:
    with writing(job.bot.campaign_id):
        if not is_still_held(job):
            return
        _refresh(job)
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
            Job.objects.filter(pk=job.pk).delete()
        dispatch(job.bot, job.kind)


def fail(job: Job, error: BotError) -> None:
    with writing(job.bot.campaign_id):
        if not is_still_held(job):
            return
        _refresh(job)
        job.error = (f"Scoring {job.payload['metric']}: {error}" if job.kind == Job.Kind.SCORES else str(error))[:500]
        if job.kind != Job.Kind.TRIAL:
            failure, _ = Failure.objects.get_or_create(bot=job.bot, cause=job.error)
            Failure.objects.filter(pk=failure.pk).update(count=F("count") + 1, last_at=timezone.now())
        if error.retry and job.kind != Job.Kind.TRIAL and job.attempts <= len(_retries(job)):
            longest = LONGEST_LIVE_WAIT if job.is_live else LONGEST_BACKGROUND_WAIT
            wait = max(_retries(job)[job.attempts - 1], min(error.retry_after or 0, longest))
            job.status, job.due_at = Job.Status.WAITING, timezone.now() + timedelta(seconds=wait)
        else:
            job.status = Job.Status.FAILED
            _give_up(job)
            if job.kind == Job.Kind.WARM_UP and error.retry and job.bot.campaign.status == Campaign.Status.OPEN:
                job.status, job.due_at, job.attempts = Job.Status.WAITING, timezone.now() + WARM_UP_AGAIN, 0
        job.save(update_fields=["status", "due_at", "error", "attempts"])
        dispatch(job.bot, job.kind)


def _refresh(job: Job) -> None:
    job.bot.refresh_from_db()
    job.bot.campaign = reloaded(job.bot.campaign)


def _give_up(job: Job) -> None:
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
        failed.update(status=Job.Status.WAITING, attempts=0, due_at=timezone.now(), error="")
        campaign.bots.update(failed_chats_in_a_row=0)
