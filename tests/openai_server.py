"""A real HTTP server on loopback that answers chat completions from a script.

with OpenAIServer(Answer(status=429), Answer("Hello!", delay=0.2)) as server:
    bots.load({"kind": "openai", "url": server.url, "model": "any"})
"""

import contextlib
import json
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass
class Answer:
    text: str = "That sounds lovely."
    status: int = 200
    body: Any = None  # bytes, or anything for JSON; sent in place of a completion of `text`
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0  # seconds before the first byte
    drip: float = 0  # seconds between bytes, the headers' too
    hang_up: bool = False  # close the connection in place of answering


@dataclass
class Request:
    path: str
    headers: dict[str, str]  # with lower-case names
    body: dict[str, Any]
    port: int  # the client's; equal for requests on one connection


def choice(text: str | None, logprobs: list[float] | None = None, finish: str = "stop", **message: Any) -> dict:
    scores = None if logprobs is None else {"content": [{"token": "x", "logprob": value} for value in logprobs]}
    return {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish, "logprobs": scores}


def completion(*choices: dict) -> dict:
    return {"model": "scripted-1", "choices": [{"index": index, **one} for index, one in enumerate(choices)]}


class OpenAIServer(ThreadingHTTPServer):
    """Each call takes the next answer in `script`, and then `default`: an Answer, or a function of the Request."""

    request_queue_size = 256

    def __init__(self, *script: Answer, default: Answer | Callable[[Request], Answer] | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = deque(script)
        self.default = default or Answer()
        self.requests: list[Request] = []
        self.most_at_once = 0
        self.active = 0
        self.lock = threading.Lock()
        self.closing = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: OpenAIServer

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a client that gives up is part of many scripts
            super().handle()

    def do_POST(self) -> None:
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, self.client_address[1])
        with server.lock:
            server.requests.append(request)
            answer = server.script.popleft() if server.script else server.default
            server.active += 1
            server.most_at_once = max(server.most_at_once, server.active)
        try:
            answer = answer(request) if callable(answer) else answer
            closing = server.closing.wait(answer.delay)
        finally:
            with server.lock:
                server.active -= 1
        if closing or answer.hang_up:
            self.close_connection = True
        else:
            self._send(answer)

    def _send(self, answer: Answer) -> None:
        body = answer.body
        if body is None:
            body = (
                completion(choice(answer.text)) if answer.status == 200 else {"error": {"message": "Scripted fault."}}
            )
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(payload), **answer.headers}
        lines = [f"HTTP/1.1 {answer.status} Scripted", *(f"{name}: {value}" for name, value in headers.items())]
        data = "\r\n".join([*lines, "", ""]).encode() + payload
        size = 1 if answer.drip else len(data)
        for start in range(0, len(data), size):
            self.wfile.write(data[start : start + size])
            if self.server.closing.wait(answer.drip):
                self.close_connection = True
                return
