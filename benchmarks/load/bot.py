"""A remote bot that takes a fixed time, and a campaign of chats with it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web

from benchmarks.load.sites import Site

CHATS = "chats"
MOST_TURNS = 200


class SlowBot:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.took: dict[str, float] = {}  # message -> seconds spent on it

    async def answer(self, request: web.Request) -> web.Response:
        start = time.perf_counter()
        message = (await request.json())["messages"][-1]["content"]
        await asyncio.sleep(self.seconds)
        self.took[message] = time.perf_counter() - start
        reply = {"role": "assistant", "content": "I like to play tennis, and then to have a coffee. What about you?"}
        return web.json_response({"choices": [{"index": 0, "message": reply, "finish_reason": "stop"}]})


@asynccontextmanager
async def chat_campaign(site: Site, seconds: float, concurrency: int, people: int) -> AsyncIterator[SlowBot]:
    """Nobody waits at the door, and no chat ends or is scored."""
    bot = SlowBot(seconds)
    app = web.Application()
    app.router.add_post("/v1/chat/completions", bot.answer)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        rules: dict[str, Any] = {"conversations_per_bot": people, "bot_turns": {"min": MOST_TURNS, "max": MOST_TURNS}}
        entry = {"name": "slow", "kind": "openai", "url": url, "model": "slow", "concurrency": concurrency}
        site.create(CHATS, kind="interactive", bots=[entry], metrics=[], chats_at_once=people, **rules)
        yield bot
    finally:
        await runner.cleanup()
