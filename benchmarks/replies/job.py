"""The job that every contender does. Light to import, since some of their processes need no torch."""

from dataclasses import dataclass
from typing import Protocol

TEMPERATURE = 0.88
TOP_K = 40
MAX_TOKENS = 40


@dataclass(frozen=True)
class Job:
    prompt: list[int]
    end_tokens: frozenset[int]  # with none, every sample runs to the limit
    samples: int
    seed: int
    limit: int = MAX_TOKENS


@dataclass
class Sample:
    tokens: list[int]  # with the end token, if it was reached
    total: float  # the sum of their log-probabilities, with no temperature and no top-k


class Engine(Protocol):
    def expect(self, prefix: list[int]) -> None:
        """The next prompt will start like this. Untimed, since the participant is still typing."""

    def sample(self, job: Job) -> list[Sample]: ...


def shared_length(one: list[int], other: list[int]) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
