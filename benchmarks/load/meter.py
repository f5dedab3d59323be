"""Where the processor's time went during a span, and how long people waited."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.cost import cpu_seconds
from benchmarks.table import figure


@dataclass(frozen=True)
class Usage:
    seconds: float
    server: float  # CPU seconds
    client: float

    def cores(self) -> dict[str, str]:
        return {
            "Server's CPU, % of a core": figure(100 * self.server / self.seconds),
            "Client's CPU, % of a core": figure(100 * self.client / self.seconds),
        }


class Meter:
    def __init__(self, pids: list[int]) -> None:
        self.pids = pids
        self.server = sum(map(cpu_seconds, pids))
        self.start, self.client = time.perf_counter(), time.process_time()

    def read(self) -> Usage:
        seconds, client = time.perf_counter() - self.start, time.process_time() - self.client
        return Usage(seconds, sum(map(cpu_seconds, self.pids)) - self.server, client)


def percentiles(what: str, seconds: Sequence[float], *percents: int) -> dict[str, str]:
    """By nearest rank, so that each is a time that somebody really waited."""
    ranked = sorted(seconds)
    return {
        f"{what}, {({50: 'median', 100: 'slowest'}).get(percent, f'p{percent}')}: s": (
            figure(ranked[math.ceil(percent * len(ranked) / 100) - 1]) if ranked else "none"
        )
        for percent in percents
    }
