"""The sites of one run, in either mode. Each is prepared once, however many rows use it."""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.dataset import BOTS, VOTES, Reply, replies
from benchmarks.load.meter import Meter
from benchmarks.load.people import Receipt
from benchmarks.processes import Server
from benchmarks.services import Postgres, Redis
from benchmarks.turnmark_site import Turnmark

LIMIT_SECONDS = 900
WEB_PROCESSES = 2


@dataclass(frozen=True)
class Running:
    server: Server
    pids: list[int]  # all that works for the site: with PostgreSQL, Redis and the worker, if it has them


class Site(Turnmark):
    def __init__(self, folder: Path, services: list[int], **settings: str) -> None:
        super().__init__(folder, LIMIT_SECONDS, **settings)
        self.services = services

    @contextmanager
    def running(self) -> Iterator[Running]:
        with ExitStack() as stack:
            options = ["--processes", str(WEB_PROCESSES)] if self.services else []
            workers = [stack.enter_context(self.working())] if self.services else []
            server = stack.enter_context(self.serving(*options))
            pids = [server.pid, *workers, *self.services]
            _wait_until_idle(pids)
            note(f"Serving at {server.url}, as process {server.pid}")
            yield Running(server, pids)

    def offer(self, replies: Iterable[Reply], **rules: Any) -> str:
        path = super().offer(replies, **rules)
        if self.services:
            self.in_database("bulk", "settle()")
        return path

    def in_database(self, module: str, call: str) -> str:
        """Calls a function of this package in a process that has the site's settings."""
        code = f"from benchmarks.load import {module}; {module}.{call}"
        return self.command("shell", "--no-imports", "--command", code)[1]

    def count_labels(self) -> int:
        return int(self.in_database("stored", "count()"))

    def stored_labels(self) -> set[Receipt]:
        return {(name, str(turn)) for name, turn in json.loads(self.in_database("stored", "show()"))}


class Sites(ExitStack):
    def __init__(self, folder: Path, production: bool) -> None:
        super().__init__()
        self.folder = folder
        self.production = production
        self._filled: dict[int, Site] = {}

    def empty(self, name: str) -> Site:
        note(f"Preparing {name}")
        if not self.production:
            return Site(self.folder / name, [])
        database = self.enter_context(Postgres(self.folder / f"{name}-postgres"))
        redis = self.enter_context(Redis(self.folder / f"{name}-redis"))
        pids = [service.process.pid for service in (database, redis) if service.process]
        return Site(self.folder / name, pids, DATABASE_URL=database.url, REDIS_URL=redis.url)

    def filled(self, labels: int) -> Site:
        """One campaign with an item for every five labels and six raters wanted, so a sixth of its work is left."""
        if labels not in self._filled:
            site = self._filled[labels] = self.empty(f"{labels}-labels")
            site.offer(replies(VOTES * len(BOTS)), raters=VOTES + 1)
            site.in_database("filling", f"fill({labels})")
        return self._filled[labels]


def _wait_until_idle(pids: list[int]) -> None:
    """The first process to start answers /healthz. Were the crowd to come then, it would take every connection."""
    for _ in range(60):
        meter = Meter(pids)
        time.sleep(0.5)
        if meter.read().server < 0.08:
            return
    note("The site is busy with nobody on it")


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
