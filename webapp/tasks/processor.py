"""The jobs that this process is running, and whose turn it is on the processor."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from evaluation.metrics import CATALOGUE
from webapp.models import Job

running: dict[str, Job] = {}
_background_model = threading.Lock()
_warming_up = threading.Lock()


def _is_urgent_local(job: Job) -> bool:
    return job.bot.is_local and (job.is_live or job.kind == Job.Kind.WARM_UP)


@contextmanager
def in_turn(job: Job) -> Iterator[None]:
    """Local models share the processor. Live replies never wait, and background work waits for everything else."""
    needs_model = CATALOGUE[job.payload["metric"]].takes_model if job.kind == Job.Kind.SCORES else job.bot.is_local
    if job.is_live or not needs_model:
        yield
    elif job.kind == Job.Kind.WARM_UP:
        with _warming_up:  # timed together, they would all seem slow
            yield
    else:
        with _background_model:
            while any(map(_is_urgent_local, list(running.values()))):
                time.sleep(0.05)
            yield
