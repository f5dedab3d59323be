"""The remote bots' server. Each reply names the conversation that it answers, and no two are alike."""

import hashlib
import itertools
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.openai_server import Answer, OpenAIServer, Request

CHAT_SECONDS = 0.3


def answer_to(user_texts: Iterable[str]) -> str:
    """How a reply to these messages begins."""
    return f"About {hashlib.sha256(repr(list(user_texts)).encode()).hexdigest()[:16]}"


@dataclass
class HeldReply:
    port: int | None = None  # the asker's, once a request has come
    released: threading.Event = field(default_factory=threading.Event)


class ScriptedBots(OpenAIServer):
    def __init__(self, static_seconds: float, stock: int) -> None:
        """The first static replies, `stock` of them, come at once, so that labelling can outlast a stalled bot."""
        super().__init__(default=self._answer)
        self.key = f"sk-{secrets.token_hex(16)}"
        self._static_delays = itertools.chain(itertools.repeat(0, stock), itertools.repeat(static_seconds))
        self.spoiled = 0  # requests from chats that met a fault
        self._fault: Callable[[], Answer] | None = None
        self._held: HeldReply | None = None
        self._asked: set[str] = set()
        self._serials = itertools.count()

    def entries(self, use: str, concurrency: int) -> list[dict[str, object]]:
        """Two bots for a campaign. `use` is "chat" or "static"."""
        entry = {"kind": "openai", "url": self.url, "model": use, "key": self.key, "concurrency": concurrency}
        return [entry | {"name": name} for name in ("alpha", "beta")]

    @contextmanager
    def failing(self, fault: Callable[[], Answer]) -> Iterator[None]:
        self._fault, self.spoiled = fault, 0
        try:
            yield
        finally:
            self._fault = None

    @contextmanager
    def holding(self) -> Iterator[HeldReply]:
        """Keep the reply to the next new message in flight."""
        self._held = held = HeldReply()
        try:
            yield held
        finally:
            self._held = None
            held.released.set()

    def _answer(self, request: Request) -> Answer:
        is_chat = request.body["model"] == "chat"
        opening = answer_to(message["content"] for message in request.body["messages"] if message["role"] == "user")
        with self.lock:
            is_new = opening not in self._asked
            self._asked.add(opening)
            if fault := self._fault:
                self.spoiled += is_chat
                return fault()
            held = self._held
            is_held = held and held.port is None and is_chat and is_new
            if is_held:
                held.port = request.port
        if is_held:
            held.released.wait()
        else:
            time.sleep(CHAT_SECONDS if is_chat else next(self._static_delays))
        return Answer(f"{opening}, number {next(self._serials)}.")
