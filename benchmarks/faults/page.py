"""How the participant's page talks to the site: static/participant/connection.js, with its timings."""

import itertools
import json
import threading
import time
from contextlib import ExitStack
from typing import Any

import httpx
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from benchmarks.faults.ledger import Call, Ledger

State = dict[str, Any]


class ClosedError(Exception):
    """The run is over."""


class Page:
    def __init__(self, http: httpx.Client, ledger: Ledger, person: str, closing: threading.Event) -> None:
        self.http, self.ledger, self.person, self.closing = http, ledger, person, closing
        self.token = ""

    def sleep(self, seconds: float) -> None:
        if self.closing.wait(seconds):
            raise ClosedError

    def call(self, path: str, body: dict[str, Any] | None = None, text: str = "") -> httpx.Response:
        """Repeated until it is answered or refused."""
        call = Call(self.person, path, text, (body or {}).get("answers"), time.monotonic())
        self.ledger.calls.append(call)
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        method = "GET" if body is None else "POST"
        for attempt in itertools.count():
            try:
                response = self.http.request(method, f"/api/v1/work/{path}/", json=body, headers=headers, timeout=20)
                if response.status_code < 500 and response.status_code != 429:
                    break
                self.ledger.failures.append(f"HTTP {response.status_code}")
            except httpx.TransportError:
                self.ledger.failures.append("no answer")
            self.sleep(min(0.5 * 2**attempt, 4))
        call.ended, call.status = time.monotonic(), response.status_code
        return response

    def watch(self, state: State) -> tuple[State, bool | None]:
        """The first state that isn't "wait", and whether the socket pushed it: None if it had no chance to."""
        if state["step"] != "wait":
            return state, None
        with ExitStack() as stack:
            socket = None if state.get("reason") else self._open_socket(stack)
            heard = 0
            while state["step"] == "wait":
                if socket is None:
                    self.sleep(3 if state.get("reason") == "queue" else 1)
                else:
                    try:
                        state = json.loads(socket.recv(timeout=3))
                        heard += 1
                        continue
                    except TimeoutError:
                        self.sleep(0)
                    except WebSocketException:
                        self.ledger.failures.append("socket closed")
                        socket = None
                state = self.call("state").raise_for_status().json()
                if socket and state["step"] != "wait":
                    try:
                        socket.recv(timeout=0.5)  # a page listens while it polls
                        heard += 1
                    except (TimeoutError, WebSocketException):
                        socket = None
        if socket is None:
            return state, False
        return state, True if heard > 1 else None  # the first is a snapshot

    def _open_socket(self, stack: ExitStack) -> ClientConnection | None:
        origin = str(self.http.base_url)
        address = f"{origin.replace('http', 'ws', 1)}/ws/work/"
        try:
            socket = stack.enter_context(connect(address, origin=origin, proxy=None, open_timeout=3, close_timeout=0.1))
            socket.send(json.dumps({"token": self.token}))
        except (OSError, WebSocketException):
            self.ledger.failures.append("no socket")
            return None
        return socket
