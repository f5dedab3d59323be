"""People who label with no pause."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Self

from benchmarks.dataset import ITEMS_PER_RATER
from benchmarks.load.meter import Meter, Usage
from benchmarks.load.people import Person, Receipt, send_home


@dataclass(frozen=True)
class Round:
    waits: list[float]  # seconds, one for each label
    usage: Usage

    @property
    def rate(self) -> float:
        return len(self.waits) / self.usage.seconds


class Crowd:
    """Whoever has done their share gives their seat to a newcomer, whose joining is part of the timed work."""

    def __init__(self, newcomer: Callable[[], Person], size: int, pids: list[int]) -> None:
        self.newcomer = newcomer
        self.pids = pids
        self.seats = [newcomer() for _ in range(size)]
        self.done = [0] * size
        self.receipts: list[Receipt] = []

    async def __aenter__(self) -> Self:
        await asyncio.gather(*(person.join() for person in self.seats))
        return self

    async def __aexit__(self, *details: object) -> None:
        await send_home(self.seats)

    async def label_during(self, span: Awaitable[object]) -> Round:
        """Labels that are under way when the span ends are finished and counted, and so is their time."""
        waits: list[float] = []
        meter = Meter(self.pids)
        over = asyncio.Event()
        async with asyncio.TaskGroup() as tasks:
            for seat in range(len(self.seats)):
                tasks.create_task(self._label(seat, over, waits))
            await span
            over.set()
        return Round(waits, meter.read())

    async def _label(self, seat: int, over: asyncio.Event, waits: list[float]) -> None:
        while not over.is_set():
            if self.done[seat] == ITEMS_PER_RATER:
                await self.seats[seat].session.close()
                self.seats[seat], self.done[seat] = self.newcomer(), 0
                await self.seats[seat].join()
            person = self.seats[seat]
            if person.item is None:
                raise RuntimeError(f"{person.name} ran out of work. Ask for more items, or for fewer seconds.")
            start = time.perf_counter()
            self.receipts.append(await person.label())
            waits.append(time.perf_counter() - start)
            self.done[seat] += 1


def check_stored(receipts: list[Receipt], stored: set[Receipt]) -> str:
    """A label that was acknowledged twice for one item counts as stored once."""
    return f"{len(stored.intersection(receipts)):,} of {len(receipts):,}"
