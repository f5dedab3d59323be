"""The time and memory that a piece of work takes. Memory is read from /proc, so this needs Linux."""

import mmap
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from threading import Event

import psutil

SAMPLE_SECONDS = 0.02


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def resident_megabytes(pid: int) -> float:
    """Of a process and its children, since gunicorn works in a child."""
    folder = Path(f"/proc/{pid}")
    try:
        pages = int((folder / "statm").read_text().split()[1])
        children = (folder / f"task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return pages * mmap.PAGESIZE / 1e6 + sum(resident_megabytes(int(child)) for child in children)


def cpu_seconds(pid: int) -> float:
    """Used so far by a process and its children, living or ended."""
    parent = psutil.Process(pid)
    total = 0.0
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def measure(pid: int, work: Callable[[], object]) -> Cost:
    """Memory is sampled, because the kernel's own peak covers a server's whole life."""
    finished = Event()

    def watch() -> float:
        peak = resident_megabytes(pid)
        while not finished.wait(SAMPLE_SECONDS):
            peak = max(peak, resident_megabytes(pid))
        return peak

    with ThreadPoolExecutor(1) as pool:
        peak = pool.submit(watch)
        start = time.perf_counter()
        try:
            work()
            seconds = time.perf_counter() - start
        finally:
            finished.set()
    return Cost(seconds, peak.result())


def typical(runs: int, work: Callable[[], Cost]) -> Cost:
    """The median time and the highest peak."""
    costs = [work() for _ in range(runs)]
    return Cost(median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
