"""The workload: people's messages from Self-dialogue, answered by the contender's own winners."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.flowscore_data import read
from bots import Reply
from evaluation.records import Chat

GREETING = {"role": "assistant", "content": "Hi!"}
TUNING_TURNS = (4, 7)


@dataclass(frozen=True)
class Script:
    opening: Chat
    messages: list[str]  # the user's
    seed: int


@dataclass(frozen=True)
class Turn:
    chat: Chat
    reply: Reply
    seconds: float


def play(
    script: Script, answer: Callable[[Chat, int], Reply], wait: Callable[[Chat], object] = lambda chat: None
) -> list[Turn]:
    """`wait` is given the chat before each of the user's messages, and is not timed."""
    chat, turns = script.opening, []
    for number, message in enumerate(script.messages):
        wait(chat)
        chat = [*chat, {"role": "user", "content": message}]
        start = time.perf_counter()
        reply = answer(chat, script.seed + number)
        turns.append(Turn(chat, reply, time.perf_counter() - start))
        chat = [*chat, {"role": "assistant", "content": reply.text}]
    return turns


class Chats:
    """`tuning` comes from one validation chat, which is never reported on."""

    def __init__(self, data: Path, split: str, turns: int) -> None:
        spare = _long_enough(data, "valid", max(TUNING_TURNS))[-1]
        self.tuning = [_context(spare, turn) for turn in TUNING_TURNS]
        self._turns = turns
        self._pool = [chat for chat in _long_enough(data, split, max(turns, 3)) if chat != spare]

    def running(self, samples: int, count: int, skip: int = 0) -> list[Script]:
        return [
            Script([GREETING], [message["content"] for message in chat[: 2 * self._turns : 2]], seed)
            for seed, chat in self._drawn(samples, count, skip)
        ]

    def static(self, samples: int, count: int, skip: int) -> list[Script]:
        """Unrelated contexts of 1 to 3 turns, each ending with the user's."""
        scripts = []
        for number, (seed, chat) in enumerate(self._drawn(samples, count, skip)):
            *before, last = chat[2 - number % 3 : 3]
            scripts.append(Script(before, [last["content"]], seed))
        return scripts

    def _drawn(self, samples: int, count: int, skip: int) -> list[tuple[int, Chat]]:
        """Each count of samples has an order of its own, so that it doesn't find its prompts cached by the last."""
        if skip + count > len(self._pool):
            raise SystemExit(f"This needs {skip + count} chats of {self._turns} turns. There are {len(self._pool)}.")
        order = random.Random(samples).sample(range(len(self._pool)), len(self._pool))
        return [(100 * at, self._pool[at]) for at in order[skip : skip + count]]


def _long_enough(data: Path, split: str, turns: int) -> list[Chat]:
    chats = [conversation.chat() for conversation in read(data / f"self_dialogue/{split}.jsonl")]
    roles = ["user", "assistant"] * turns
    return [chat for chat in chats if [message["role"] for message in chat[: len(roles)]] == roles]


def _context(chat: Chat, turn: int) -> Script:
    """One turn after the people's own history, so that every setting is tried on the same prompt."""
    *before, last = chat[: 2 * turn - 1]
    return Script([GREETING, *before], [last["content"]], seed=turn)
