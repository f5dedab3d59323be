"""Private PostgreSQL and Redis servers on loopback, with their default durability.

with scratch_folder() as folder, Postgres(folder / "postgres") as postgres, Redis(folder / "redis") as redis:
    environment = {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url}
"""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import psycopg2
import redis

from benchmarks.processes import free_port

START_SECONDS = 120


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that the user `postgres` can pass through, as it must when root starts the server."""
    with tempfile.TemporaryDirectory(prefix="turnmark-") as name:
        Path(name).chmod(0o711)
        yield Path(name)


class Service(ABC):
    """A server that keeps its port and its data across restarts. Its log lies beside its folder."""

    url: str

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port = folder.resolve(), free_port()
        self.log = self.folder.with_name(f"{self.folder.name}.log")
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *details: object) -> None:
        self.stop(immediate=True)

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command(), cwd="/", stdout=log, stderr=log, process_group=0)
        deadline = time.monotonic() + START_SECONDS
        while not self.answers():
            if not self.running or time.monotonic() > deadline:
                self.stop(immediate=True)
                raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log.read_text()[-2000:]}")
            time.sleep(0.02)

    def stop(self, immediate: bool = False) -> None:
        """An immediate stop saves nothing first, as in a crash."""
        if self.process:
            self.process.send_signal(self._signal(immediate))
            self.process.wait()

    def restart(self, immediate: bool = False) -> None:
        self.stop(immediate)
        self.start()

    @abstractmethod
    def answers(self) -> bool: ...

    @abstractmethod
    def _command(self) -> list[str]: ...

    @abstractmethod
    def _signal(self, immediate: bool) -> signal.Signals: ...


class Postgres(Service):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.url = f"postgres://turnmark@127.0.0.1:{self.port}/postgres"
        self.data = self.folder / "data"
        self.as_owner = _hand_to_plain_user(self.folder)
        if not self.data.exists():
            options = ["--username=turnmark", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
            command = [*self.as_owner, _postgres_program("initdb"), f"--pgdata={self.data}", *options]
            done = subprocess.run(command, cwd="/", capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"initdb failed. Is {folder} inside a scratch_folder()?\n{done.stderr}")

    def answers(self) -> bool:
        try:
            psycopg2.connect(self.url, connect_timeout=5).close()
        except psycopg2.OperationalError:
            return False
        return True

    def _command(self) -> list[str]:
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [*self.as_owner, _postgres_program("postgres"), "-D", str(self.data), *address]

    def _signal(self, immediate: bool) -> signal.Signals:
        return signal.SIGQUIT if immediate else signal.SIGINT  # pg_ctl's "immediate" and "fast"


class Redis(Service):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def client(self) -> redis.Redis:
        return redis.Redis.from_url(self.url, retry=None)

    def flush(self) -> None:
        with self.client() as client:
            client.flushall()

    def answers(self) -> bool:
        try:
            with self.client() as client:
                return bool(client.ping())
        except redis.ConnectionError:
            return False

    def _command(self) -> list[str]:
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(self.folder)]

    def _signal(self, immediate: bool) -> signal.Signals:
        return signal.SIGKILL if immediate else signal.SIGTERM


def _postgres_program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    return shutil.which(name) or (str(debian[-1]) if debian else name)


def _hand_to_plain_user(folder: Path) -> list[str]:
    """The words that run a command as the folder's owner. PostgreSQL refuses to run as root."""
    if os.geteuid():
        return []
    try:
        shutil.chown(folder, "postgres", "postgres")
    except (LookupError, OSError):  # under `unshare -r`, root is the only user
        return ["unshare", "--map-user=1", "--map-group=1"]
    return ["setpriv", "--reuid=postgres", "--regid=postgres", "--init-groups"]
