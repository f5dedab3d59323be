"""Turnmark, through its public interface."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import torch  # noqa: F401 (an idle process has these three loaded)
import transformers  # noqa: F401

import bots
import bots.local
from benchmarks.replies.chats import Script, Turn, play
from benchmarks.replies.job import MAX_TOKENS, TEMPERATURE, TOP_K
from evaluation.records import Chat

GLANCE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 3


class Turnmark:
    def __init__(self, model: str) -> None:
        self._entry = {"kind": "transformers", "model": model}
        self._entry |= {"temperature": TEMPERATURE, "top_k": TOP_K, "max_tokens": MAX_TOKENS}

    def pid(self) -> int:
        return os.getpid()

    def configure(self, samples: int) -> None:
        self._bot = bots.load({**self._entry, "samples": samples})

    def reply(self, chat: Chat, seed: int) -> bots.Reply:
        return self._bot.reply(chat, seed)

    def pause(self) -> None:
        """The participant types, until whatever the engine does in the background is done."""
        for _ in range(round(LONGEST_PAUSE_SECONDS / GLANCE_SECONDS)):
            before = time.process_time()
            time.sleep(GLANCE_SECONDS)
            if time.process_time() - before < GLANCE_SECONDS / 10:
                return

    def rush(self, scripts: list[Script], threads: int) -> tuple[list[Turn], float]:
        """Play the scripts with no pauses, some at once. Returns their turns, and the seconds for them all."""
        self.pause()
        with ThreadPoolExecutor(threads) as pool:
            start = time.perf_counter()
            played = list(pool.map(lambda script: play(script, self.reply), scripts))
            seconds = time.perf_counter() - start
        return [turn for turns in played for turn in turns], seconds
