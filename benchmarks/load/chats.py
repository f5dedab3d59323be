"""Row 3: the time that the site adds to a remote bot's reply."""

import asyncio
import random
import time
from argparse import Namespace
from collections.abc import Awaitable, Callable

from benchmarks.load.bot import CHATS, SlowBot, chat_campaign
from benchmarks.load.columns import by_column
from benchmarks.load.meter import Meter, percentiles
from benchmarks.load.people import PATIENCE_SECONDS, TurnmarkPerson, send_home
from benchmarks.load.sites import Sites
from benchmarks.table import figure

CONCURRENCY = 64
POLL_SECONDS = 3  # the page's, while its socket is open
LONGEST_PAUSE = 2

Pause = Callable[[], Awaitable[object]]


async def run(sites: Sites, options: Namespace) -> str:
    site, count = sites.empty("chats"), options.participants
    pauses: dict[str, Pause] = {
        "Out of step": lambda: asyncio.sleep(random.uniform(0, LONGEST_PAUSE)),
        "Starting together, with no pause": lambda: asyncio.sleep(0),
        "All at one instant": asyncio.Barrier(count).wait,
    }
    columns = {}
    async with chat_campaign(site, options.bot_seconds, max(CONCURRENCY, count), count) as bot:
        with site.running() as running:
            people = [TurnmarkPerson(running.server.url, CHATS) for _ in range(count)]
            try:
                await asyncio.gather(*(person.join() for person in people))
                await _chat(people, bot, pauses["Out of step"], 1)  # untimed: the worker may still be starting
                for name, pause in pauses.items():
                    meter = Meter(running.pids)
                    figures = await _chat(people, bot, pause, options.turns)
                    usage = meter.read()
                    each = figure(1000 * usage.server / (count * options.turns))
                    columns[name] = figures | {"Server's CPU for a reply and its label: ms": each} | usage.cores()
            finally:
                await send_home(people)
    return by_column(f"{count} chats with a bot that takes {options.bot_seconds} s", columns)


async def _chat(people: list[TurnmarkPerson], bot: SlowBot, pause: Pause, turns: int) -> dict[str, str]:
    waits: dict[str, float] = {}  # by message
    polled = 0

    async def talk(person: TurnmarkPerson) -> None:
        nonlocal polled
        for _ in range(turns):
            await pause()
            start = time.perf_counter()
            message = await person.write()
            arrival, by_poll = await _reply(person)
            waits[message] = arrival - start
            polled += by_poll
            await pause()
            await person.label()

    await asyncio.gather(*map(talk, people))
    return {
        **percentiles("The site adds", [wait - bot.took[message] for message, wait in waits.items()], 50, 95, 100),
        **percentiles("From message to reply", list(waits.values()), 50, 95),
        **percentiles("The bot takes", [bot.took[message] for message in waits], 50),
        "Replies": figure(len(waits)),
        "Replies that a poll found first": figure(polled),
    }


async def _reply(person: TurnmarkPerson) -> tuple[float, bool]:
    """Waits as the page does, on a new socket with a slow poll beside it. Returns when it came, and if by poll."""
    if person.state["step"] != "wait":
        return time.perf_counter(), False
    async with asyncio.timeout(PATIENCE_SECONDS), await person.open_socket() as socket:
        while person.state["step"] == "wait":
            try:
                person.state, by_poll = await socket.receive_json(timeout=POLL_SECONDS), False
            except TimeoutError:
                person.state, by_poll = await person.poll(), True
        return time.perf_counter(), by_poll
