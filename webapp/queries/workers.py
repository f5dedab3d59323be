"""Which workers are alive, and which of them a job may go to."""

from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from webapp import prepared
from webapp.models import Bot, Job, Worker
from webapp.models.jobs import queue_for
from webapp.queries.judges import judge_of

SILENCE = timedelta(seconds=6)

_only: list[Worker] = []


def use_only(worker: Worker) -> None:
    """For a process whose queues no other can reach."""
    _only[:] = [worker]


def living() -> list[Worker]:
    return _only or _seen_since(timezone.now() - SILENCE)


@prepared.rows
def _seen_since(time: datetime) -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gte=time)


def hosts_of(bot: Bot, kind: str, workers: list[Worker]) -> list[Worker]:
    """Those that suit best: a worker that names the bot, then one that has most of its models as folders."""
    if kind == Job.Kind.SCORES:  # the bot is not asked, so any worker will do
        scorers = set(bot.campaign.rules.scorers.values())
        if workers[1:] and (judge := judge_of(bot.campaign)):
            scorers |= judge.local_models
        fitness = {worker: (False, len(scorers & {*worker.folders})) for worker in workers}
    else:
        willing = [worker for worker in workers if not worker.patterns or worker.names(bot)]
        fitness = {worker: (bool(worker.patterns), len(bot.local_models & {*worker.folders})) for worker in willing}
    fitness = {worker: fit for worker, fit in fitness.items() if queue_for(kind) in worker.queues}
    return [worker for worker, fit in fitness.items() if fit == max(fitness.values())]
