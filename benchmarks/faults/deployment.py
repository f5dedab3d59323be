"""Turnmark's processes in one of its two modes, each of which can be killed."""

import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.faults.disk import SmallDisk
from benchmarks.processes import free_port
from benchmarks.services import Postgres, Redis

MANAGE = Path(__file__).parents[2] / "manage.py"
WEB_PROCESSES = WORKERS = 2


class Program:
    """One `turnmark` command, with its children."""

    def __init__(self, arguments: list[str], environment: dict[str, str], log: Path) -> None:
        self.command, self.environment, self.log = [sys.executable, str(MANAGE), *arguments], environment, log
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.environment, stdout=log, stderr=log, process_group=0)

    def kill(self) -> None:
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    @property
    def has_died(self) -> bool:
        """By itself, that is."""
        return self.process is not None and self.process.poll() is not None

    @property
    def handle(self) -> psutil.Process:
        assert self.process
        return psutil.Process(self.process.pid)


class Deployment:
    """Embedded, or production with PostgreSQL, Redis, two web processes, and two workers that share no folder."""

    postgres: Postgres
    redis: Redis
    disk: SmallDisk

    def __init__(self, folder: Path, production: bool, small_disk: bool, stack: ExitStack) -> None:
        self.folder, self.production, self.port = folder, production, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.secret_key = secrets.token_hex(32)
        # The shell's variables may point to real data.
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("TURNMARK_", "DJANGO_")) and name not in ("DATABASE_URL", "REDIS_URL")
        } | {"TURNMARK_SECRET_KEY": self.secret_key, "TURNMARK_PRIVATE_BOT_HOSTS": "127.0.0.1"}
        if small_disk:
            self.disk = stack.enter_context(SmallDisk(folder / ("postgres" if production else "site"), 256))
        if production:
            self.postgres = stack.enter_context(Postgres(folder / "postgres"))
            self.redis = stack.enter_context(Redis(folder / "redis"))
            self.environment |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
        processes = WEB_PROCESSES if production else 1
        self.server = self._program("site", "serve", f"--port={self.port}", f"--processes={processes}")
        self.workers = [self._program(f"worker-{n}", "worker") for n in range(WORKERS if production else 0)]
        self.programs = [self.server, *self.workers]
        for program in self.programs:
            stack.callback(program.kill)

    def _program(self, name: str, *arguments: str) -> Program:
        environment = self.environment | {"TURNMARK_HOME": str(self.folder / name)}
        return Program(list(arguments), environment, self.folder / f"{name}.log")

    def start(self) -> str:
        """A researcher's token."""
        self.server.start()
        token = self._program("site", "token", "researcher")
        printed = subprocess.run(token.command, env=token.environment, capture_output=True, text=True)
        if printed.returncode:
            raise RuntimeError(printed.stderr)
        self.restart_killed()
        return printed.stdout.strip()

    def restart_killed(self) -> None:
        for program in self.programs:
            if program.process is None:
                program.start()

    def live_workers(self) -> list[Program]:
        return [worker for worker in self.workers if worker.process]

    def worker_on(self, port: int) -> Program:
        """The one whose connection comes from that port."""
        return next(worker for worker in self.live_workers() if _connections(worker.handle, port))

    def busiest_web_process(self) -> psutil.Process:
        return max(self.server.handle.children(), key=lambda child: _connections(child, self.port))

    @contextmanager
    def workers_frozen(self) -> Iterator[None]:
        for worker in self.live_workers():
            worker.handle.suspend()
        try:
            yield
        finally:
            for worker in self.live_workers():
                worker.handle.resume()

    def logs(self) -> str:
        return "".join(f"== {each.log.name}\n{each.log.read_text(errors='replace')}" for each in self.programs)


def _connections(process: psutil.Process, port: int) -> int:
    return sum(each.laddr.port == port for each in process.net_connections("tcp4"))
