"""The Celery task. It claims a job, performs it with no transaction open, and stores what came of it."""

from functools import partial

import bots
from webapp import pool, sweeper
from webapp.actions import jobs, outcomes, pacing
from webapp.celery import RUN_JOB, app
from webapp.models import Job
from webapp.tasks.performing import perform

running: dict[str, Job] = {}  # by ticket


@app.task(name=RUN_JOB)
def run_job(job_id: int, ticket: str) -> None:
    job = pool.for_task(jobs.claim, job_id, ticket)
    if job is None:
        return
    running[job.ticket] = job
    try:
        try:
            result = perform(job)
        except bots.BotError as error:
            pool.for_task(outcomes.fail, job, error)
        else:
            pool.for_task(outcomes.complete, job, result)
    finally:
        del running[job.ticket]


def keep_jobs_moving(**only: object) -> None:
    """Each worker renews its own leases, and sends on whatever is due."""
    if not only:
        pool.for_task(pacing.warm_up_again)
    sweeper.repeat(lambda: jobs.renew(list(running.values())), seconds=jobs.LEASE.total_seconds() / 4)
    sweeper.repeat(partial(jobs.dispatch_due, **only), seconds=0.5)


def hand_back_jobs() -> None:
    if running:
        pool.for_task(jobs.hand_back, list(running.values()))
