"""One design at a given size: its people, its power and its cost. And the least size that has the power."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

from evaluation.planning import power
from evaluation.planning.brief import Brief, Design
from evaluation.planning.noise import Noise
from evaluation.sequential import LOOKS

MOST_UNITS, MOST_ITEMS_EACH, MOST_CHATS_EACH = 1_000_000, 1_000_000, 1000  # what a campaign takes
MOST_PEOPLE = 100_000
FEWEST_UNITS = {"contexts": 50, "recorded": 25, "chat": 25}  # below this, the normal approximation is not to be trusted


@dataclass(frozen=True)
class Effort:
    labels: int
    participants: int
    hours: float
    cents: int  # with the fee


@dataclass(frozen=True)
class Sizing:
    """A size counts the contexts or chats of one bot."""

    brief: Brief
    design: Design
    noise: Noise

    @property
    def is_live(self) -> bool:
        return self.design.protocol == "chat"

    def labels(self, size: float, at_worst: bool = False) -> float:
        votes = self.noise.votes if self.design.settles and not at_worst else self.design.voting.raters
        return self._replies(size) * votes

    def _replies(self, size: float) -> float:
        return self.brief.bots * size * (1 if self.design.protocol == "contexts" else self.brief.turns)

    def task(self, size: int) -> int:
        """One person's chats, or items with gold: as asked, or more if the pool could not finish otherwise."""
        brief = self.brief
        if self.is_live:
            return max(brief.conversations_per_participant, math.ceil(brief.bots * size / (brief.pool or math.inf)))
        needed = self.labels(size) / (brief.pool or math.inf)
        return max(brief.items_per_participant, math.ceil(needed + brief.pace.gold(needed + brief.pace.gold(needed))))

    def _labels_each(self, size: int) -> float:
        task = self.task(size)
        return task * self.brief.turns if self.is_live else min(task - self.brief.pace.gold(task), self._replies(size))

    def people(self, size: int) -> float:
        people = max(self.labels(size) / self._labels_each(size), self.design.voting.raters)
        return min(people, self.brief.pool or math.inf)

    def variance(self, size: int) -> float:
        return self.noise.variance(size, self.people(size), self.brief.bots, self.design.settles)

    def chances(self, size: int) -> power.Chances:
        people, (low, high) = self.people(size), self.noise.scores
        signal = (high - low) / math.sqrt(self.variance(size))
        return (power.sequential if self.design.stops_early else power.fixed)(signal, size, people, self.brief.alpha)

    def least_size(self) -> int | None:
        if not self._can_reach_the_power():
            return None
        sizes = range(FEWEST_UNITS[self.design.protocol], MOST_UNITS + 1)
        return sizes[bisect_left(sizes, True, key=lambda size: self.chances(size).power >= self.brief.power)]

    def obstacle(self, size: int) -> str | None:
        if self.task(size) > (MOST_CHATS_EACH if self.is_live else MOST_ITEMS_EACH):
            return "task"
        return "available" if not self.is_live and size > (self.brief.available or size) else None

    def ceiling(self) -> float:
        """The power at the largest size."""
        return self.chances(MOST_UNITS).power if (self.brief.pool or math.inf) >= self.design.voting.raters else 0

    def _can_reach_the_power(self) -> bool:
        return self.ceiling() >= self.brief.power

    def with_pool(self, pool: int | None) -> "Sizing":
        return replace(self, brief=replace(self.brief, pool=pool))

    def fewest_people(self) -> int | None:
        """With any fewer, no number of labels is enough."""
        pools = range(2, MOST_PEOPLE)
        found = bisect_left(pools, True, key=lambda pool: self.with_pool(pool)._can_reach_the_power())
        return pools[found] if found < len(pools) else None

    def expected_labels(self, size: int) -> float:
        """Where neighbouring bots are the difference apart. One between two others works until both are decided."""
        between = 1 - 2 / self.brief.bots
        spared = sum((1 - between) * by_then + between * by_then**2 for by_then in self.chances(size).decided)
        return self.labels(size) * (1 - spared / LOOKS)

    def minutes_each(self, size: int) -> int:
        pace, labels = self.brief.pace, self._labels_each(size)
        if self.is_live:
            seconds = labels * pace.exchange + pace.gold(labels * pace.exchange / pace.item) * pace.item
        else:
            seconds = (labels + pace.gold(self.task(size))) * pace.item
        return math.ceil((pace.start + seconds) / 60)

    def cents_each(self, size: int) -> int:
        return math.ceil(self.minutes_each(size) * self.brief.cents_an_hour / 60)

    def effort(self, size: int, labels: float) -> Effort:
        """Whoever starts is paid for a whole task."""
        tasks = max(math.ceil(round(labels / self._labels_each(size), 6)), self.design.voting.raters)
        cents = math.ceil(round(tasks * self.cents_each(size) * (1 + self.brief.fee), 6))
        return Effort(round(labels), min(tasks, self.brief.pool or tasks), tasks * self.minutes_each(size) / 60, cents)

    def settings(self, size: int) -> dict[str, Any]:
        """The campaign's fields."""
        stop = {"stop_early": {"decided": self.design.stops_early}}
        if self.is_live:
            return {"conversations_per_bot": size, "conversations_per_participant": self.task(size), **stop}
        return {
            "raters": self.design.voting.raters,
            "vote_rule": self.design.voting.rule,
            "stop_when_settled": self.design.settles,
            **stop,
            "sample": size,
            "items_per_participant": self.task(size),
        }
