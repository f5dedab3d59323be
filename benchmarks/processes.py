"""Starting programs and servers, and stopping them with their children."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from benchmarks.cost import Cost, measure


@dataclass(frozen=True)
class Server:
    pid: int
    url: str
    client: httpx.Client
    start_seconds: float

    def request(self, path: str, method: str = "GET", save_as: Path | None = None, **options: Any) -> Cost:
        """The time until the last byte, and the server's peak memory meanwhile."""

        def download() -> None:
            with self.client.stream(method, path, **options) as response:
                response.raise_for_status()
                with (save_as or Path(os.devnull)).open("wb") as stream:
                    stream.writelines(response.iter_bytes())

        try:
            return measure(self.pid, download)
        except httpx.ReadTimeout:
            raise TimeoutError(path) from None


@dataclass(frozen=True)
class Launcher:
    folder: Path
    environment: Mapping[str, str]
    limit: float  # seconds, for one command, start or request

    def run(self, command: Sequence[str | Path]) -> tuple[Cost, str]:
        """A command's cost, start-up included, and what it printed."""
        with self.started(command) as (process, output, errors):
            cost = measure(process.pid, lambda: _wait(process, self.limit))
            if process.returncode:
                raise RuntimeError(f"{command} failed:\n{errors.read_text()[-2000:]}")
            return cost, output.read_text().strip()

    @contextmanager
    def serve(self, command: Sequence[str | Path], port: int, health: str) -> Iterator[Server]:
        url = f"http://127.0.0.1:{port}"
        with httpx.Client(base_url=url, timeout=self.limit, trust_env=False) as client:
            start = time.perf_counter()
            with self.started(command) as (process, _, errors):
                while not _answers(client, health):
                    if process.poll() is not None or time.perf_counter() - start > self.limit:
                        raise RuntimeError(f"{command} did not start:\n{errors.read_text()[-2000:]}")
                    time.sleep(0.02)
                yield Server(process.pid, url, client, time.perf_counter() - start)

    @contextmanager
    def started(self, command: Sequence[str | Path]) -> Iterator[tuple[subprocess.Popen[bytes], Path, Path]]:
        """A running program, and the files that hold its output and its errors."""
        with tempfile.NamedTemporaryFile() as output, tempfile.NamedTemporaryFile() as errors:
            process = subprocess.Popen(
                command, cwd=self.folder, env=self.environment, stdout=output, stderr=errors, process_group=0
            )
            try:
                yield process, Path(output.name), Path(errors.name)
            finally:
                _stop(process)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _answers(client: httpx.Client, path: str) -> bool:
    try:
        return client.get(path).is_success
    except httpx.TransportError:
        return False


def _wait(process: subprocess.Popen[bytes], limit: float) -> None:
    """`Popen.wait` with a timeout is up to 50 ms late."""
    deadline = time.monotonic() + limit
    while process.poll() is None:
        if time.monotonic() > deadline:
            raise TimeoutError(process.args)
        time.sleep(0.005)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """The whole group, so that no worker is left computing an answer that was given up on."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
