"""A judge behind an OpenAI-compatible server, whose words are read as yes or no."""

import json
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from bots.interface import BotError
from bots.openai import SENT_WHEN_SET, OpenAIBot
from bots.scorers.judge.answers import Answers, UnfinishedError, chats_in, gated, scored, version_of
from bots.scorers.judge.questions import SAMPLE_CHAT, SENSIBLE, answer_in, asked
from bots.specs import OpenAISpec
from evaluation.metrics.interface import Dialogue, Scored
from evaluation.records import Chat

WAITS = (0.5, 2)  # seconds before each further try of one request
LONGEST_WAIT = 60


@cache
def _lanes(url: str, concurrency: int) -> threading.Semaphore:
    """For the whole process, since each bot's batches are scored at the same time."""
    return threading.Semaphore(concurrency)


class RemoteJudge:
    def __init__(self, spec: OpenAISpec, addresses: Sequence[str] = ()) -> None:
        spec = spec.model_copy(update={"samples": 1, "repetition_filter": False, "temperature": spec.temperature or 0})
        self.name = spec.model
        self.version = version_of(spec.model_dump(include={"url", "model", "system", *SENT_WHEN_SET}))
        self._bot = OpenAIBot(spec, addresses)

    def score(self, dialogues: Sequence[Dialogue]) -> list[Scored]:
        keys = [[json.dumps(chat) for chat in chats_in(dialogue)] for dialogue in dialogues]
        answers: dict[str, Answers] = {}
        failures: list[BotError] = []

        def answer(key: str) -> None:
            try:
                if not failures:
                    answers[key] = gated(self._ask, json.loads(key))
            except BotError as error:
                failures.append(error)

        with ThreadPoolExecutor(self._bot.spec.concurrency, "judge") as threads:
            list(threads.map(answer, dict.fromkeys(key for each in keys for key in each)))
        done = {at: scored([answers[key] for key in each]) for at, each in enumerate(keys) if answers.keys() >= {*each}}
        if failures:
            raise UnfinishedError(failures[0], done)
        return list(done.values())

    def _ask(self, chat: Chat, question: str) -> float | None:
        try:
            return answer_in(self._words(asked(chat, question)))
        except BotError as error:
            if error.retry:
                raise
        # If the server takes a harmless chat, it refused just this one, as a content filter does.
        self._words(asked(SAMPLE_CHAT, SENSIBLE))
        return None

    def _words(self, prompt: Chat) -> str:
        with _lanes(self._bot.spec.url, self._bot.spec.concurrency):
            for wait in WAITS:
                try:
                    return self._bot.reply(prompt).text
                except BotError as error:
                    if not error.retry or (error.retry_after or 0) > LONGEST_WAIT:
                        raise
                    time.sleep(wait if error.retry_after is None else error.retry_after)
            return self._bot.reply(prompt).text
