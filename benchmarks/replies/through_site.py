"""Turnmark as a participant meets it: a message goes to `serve`, and the reply comes back on the socket."""

import json
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from websockets.sync.client import connect

from benchmarks.processes import Server
from benchmarks.replies.chats import Script
from benchmarks.replies.job import MAX_TOKENS, TEMPERATURE, TOP_K
from benchmarks.turnmark_site import Turnmark

SLUG = "chats"
LIMIT_SECONDS = 600


def time_site(model: str, samples: int, warm_up: Script, loads: list[tuple[list[Script], int]]) -> Iterator[Any]:
    """For each set of scripts and how many run at once: the seconds for each reply, and for them all."""
    settings = {"samples": samples, "temperature": TEMPERATURE, "top_k": TOP_K, "max_tokens": MAX_TOKENS}
    bot = {"name": "timed", "kind": "transformers", "model": model, **settings}
    with tempfile.TemporaryDirectory() as folder:
        site = Turnmark(Path(folder, "site"), LIMIT_SECONDS)
        site.create(SLUG, kind="interactive", bots=[bot], metrics=[])
        with site.serving() as server:
            _chat(server, warm_up)
            for scripts, at_once in loads:
                started = time.perf_counter()
                with ThreadPoolExecutor(at_once) as pool:
                    seconds = [taken for chat in pool.map(partial(_chat, server), scripts) for taken in chat]
                yield seconds, time.perf_counter() - started


def _chat(server: Server, script: Script) -> list[float]:
    headers = {}

    def call(path: str, **body: Any) -> Any:
        return server.client.post(f"/api/v1/work/{path}/", json=body, headers=headers).raise_for_status().json()

    joined = call("join", campaign=SLUG, participant=f"person {script.seed}", consent=True)
    headers["Authorization"], state, seconds = f"Bearer {joined['token']}", joined["state"], []
    with connect(f"{server.url.replace('http', 'ws')}/ws/work/", proxy=None) as socket:
        socket.send(json.dumps({"token": joined["token"]}))
        for text in script.messages:
            started, turns = time.perf_counter(), len(state["turns"])
            state = call("messages", after=state["turns"][-1]["id"], text=text)
            while len(state["turns"]) < turns + 2:
                state = json.loads(socket.recv(LIMIT_SECONDS))
            seconds.append(time.perf_counter() - started)
            state = call("labels", turn=state["ask"], answers={"sensible": True, "specific": True})
    return seconds
