"""The Celery task. It claims a job, asks the bot with no transaction open, and stores what came of it."""

import dataclasses
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

import bots
from evaluation.study import MeasuredPerplexity
from webapp import pool, sweeper
from webapp.actions import jobs, outcomes, pacing
from webapp.actions.storing import key_of
from webapp.actions.writing import batches
from webapp.celery import RUN_JOB, app
from webapp.models import Job
from webapp.queries.bots import confined_entry, prompts_for, reference_for, runnable_entry

logger = logging.getLogger(__name__)

WARM_UP_CHAT = [
    "Hi!",
    "Hello! How has your day been?",
    "Quiet so far. I went for a walk before it started to rain.",
    "That sounds nice. I spent the morning repainting my kitchen, and now I can't stand the colour.",
    "Oh no. Which colour did you choose?",
    "A very bright yellow. Should I get used to it, or start again next weekend?",
]

_running: dict[str, Job] = {}
_background_model = threading.Lock()
_warming_up = threading.Lock()


@app.task(name=RUN_JOB)
def run_job(job_id: int, ticket: str) -> None:
    job = pool.for_task(jobs.claim, job_id, ticket)
    if job is None:
        return
    _running[job.ticket] = job
    try:
        try:
            result = _perform(job)
        except bots.BotError as error:
            pool.for_task(outcomes.fail, job, error)
        else:
            pool.for_task(outcomes.complete, job, result)
    finally:
        del _running[job.ticket]


def _perform(job: Job) -> Any:
    if outcomes.is_out_of_attempts(job):
        raise bots.BotError("The worker stopped each time that it tried this. The model may not fit in memory.")
    try:
        return WORK[job.kind](job, confined_entry(job.bot, pool.for_task(runnable_entry, job.bot)))
    except bots.BotError:
        raise
    except Exception as error:
        logger.exception("A job failed unexpectedly")
        raise bots.BotError(f"An unexpected {type(error).__name__}; see the worker's log.", retry=True) from error


def _is_urgent_local(job: Job) -> bool:
    return job.bot.kind == "transformers" and (job.is_live or job.kind == Job.Kind.WARM_UP)


@contextmanager
def _in_turn(job: Job) -> Iterator[None]:
    """Local models share the processor. Live replies never wait, and background work waits for everything else."""
    if job.is_live or job.bot.kind != "transformers":
        yield
    elif job.kind == Job.Kind.WARM_UP:
        with _warming_up:  # timed together, they would all seem slow
            yield
    else:
        with _background_model:
            while any(map(_is_urgent_local, list(_running.values()))):
                time.sleep(0.05)
            yield


def _replies(job: Job, entry: dict[str, Any]) -> dict[int, bots.Reply]:
    bot = bots.load(entry)
    replies = {}
    for turn_id, (name, messages) in pool.for_task(prompts_for, job.payload["turns"]).items():
        seed = key_of(job.bot.campaign.rules.seed, job.bot.name, name, len(messages)) % 2**31
        with _in_turn(job):
            replies[turn_id] = bot.reply(messages, seed=seed)
    return replies


def _trial(job: Job, entry: dict[str, Any]) -> bots.Reply:
    return bots.load(entry).reply(job.payload["messages"], seed=job.payload["seed"])


def _warm_up(job: Job, entry: dict[str, Any]) -> list[float]:
    bot = bots.load(entry)
    chat = [{"role": ("assistant", "user")[at % 2], "content": text} for at, text in enumerate(WARM_UP_CHAT)]
    seconds = []
    with _in_turn(job):
        if job.bot.kind == "transformers":
            bot.reply(chat[:2])  # loads the model, which no later reply has to
        for length in (2, 4, 6):
            started = time.monotonic()
            bot.reply(chat[:length], seed=length)
            seconds.append(round(time.monotonic() - started, 3))
    return seconds


def _perplexity(job: Job, entry: dict[str, Any]) -> MeasuredPerplexity:
    parts = []
    for conversations in batches(pool.for_task(reference_for, job.bot), 4):
        with _in_turn(job):
            parts.append(bots.measure_perplexity(entry, conversations))
    columns = zip(*(dataclasses.astuple(part)[1:] for part in parts), strict=True)
    return MeasuredPerplexity(parts[0].tokenizer, *(list(chain.from_iterable(column)) for column in columns))


WORK: dict[str, Callable[[Job, dict[str, Any]], Any]] = {
    Job.Kind.LIVE_REPLY: _replies,
    Job.Kind.STATIC_REPLIES: _replies,
    Job.Kind.TRIAL: _trial,
    Job.Kind.WARM_UP: _warm_up,
    Job.Kind.PERPLEXITY: _perplexity,
}


def keep_jobs_moving(**only: object) -> None:
    """Each worker renews its own leases, and sends on whatever is due."""
    if not only:
        pool.for_task(pacing.warm_up_again)
    sweeper.repeat(lambda: jobs.renew(list(_running.values())), seconds=jobs.LEASE.total_seconds() / 4)
    sweeper.repeat(partial(jobs.dispatch_due, **only), seconds=0.5)


def hand_back_jobs() -> None:
    if _running:
        pool.for_task(jobs.hand_back, list(_running.values()))
