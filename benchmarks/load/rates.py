"""Rows 1 and 2: labels a second, beside Potato and in a large campaign. The subjects take turns."""

import asyncio
from argparse import Namespace
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from statistics import median

from benchmarks.dataset import VOTES, replies
from benchmarks.load.columns import by_column
from benchmarks.load.crowd import Crowd, Round, check_stored
from benchmarks.load.meter import Usage, percentiles
from benchmarks.load.people import PotatoPerson, Receipt, TurnmarkPerson
from benchmarks.load.protocols import PROTOCOLS
from benchmarks.load.sites import LIMIT_SECONDS, Site, Sites, note
from benchmarks.potato_site import Potato
from benchmarks.table import figure
from benchmarks.turnmark_site import OFFERED

WARM_UP_SECONDS = 1


async def run(sites: Sites, options: Namespace) -> str:
    crowds: dict[str, Crowd] = {}
    readers: dict[str, Callable[[], set[Receipt]]] = {}
    async with AsyncExitStack() as stack:

        def add_turnmark(name: str, site: Site) -> None:
            running = stack.enter_context(site.running())
            newcomer = partial(TurnmarkPerson, running.server.url, OFFERED)
            crowds[name], readers[name] = Crowd(newcomer, options.participants, running.pids), site.stored_labels

        plain = sites.empty("labels")
        plain.offer(replies(options.items * VOTES))
        base = f"Turnmark, {options.items:,} items"
        add_turnmark(base, plain)
        if "labels" in options.rows:
            checked = sites.empty("gold")
            checked.offer(replies(options.items * VOTES), gold="default")
            add_turnmark("The same, with gold items", checked)
        for name, offer in PROTOCOLS.items() if "protocols" in options.rows else ():
            offer(site := sites.empty(offer.__name__), options.items)
            add_turnmark(name, site)
        if "large" in options.rows:
            name = f"Turnmark, {options.labels // VOTES:,} items and {options.labels:,} labels"
            add_turnmark(name, sites.filled(options.labels))
        if "labels" in options.rows and options.potato:
            potato = Potato(sites.folder / "potato", LIMIT_SECONDS, options.potato, replies(options.items * VOTES))
            server = stack.enter_context(potato.serving())
            name = f"Potato {potato.version()}, {options.items:,} items"
            crowds[name] = Crowd(partial(PotatoPerson, server.url), options.participants, [server.pid])
            readers[name] = potato.stored_labels
        for crowd in crowds.values():
            await stack.enter_async_context(crowd)
            await crowd.label_during(asyncio.sleep(WARM_UP_SECONDS))
        rounds: dict[str, list[Round]] = {name: [] for name in crowds}
        for _ in range(options.rounds):
            for name, crowd in crowds.items():
                rounds[name].append(await crowd.label_during(asyncio.sleep(options.seconds)))
                note(f"{name}: {figure(rounds[name][-1].rate)} labels a second")
        stored = {name: check_stored(crowd.receipts, readers[name]()) for name, crowd in crowds.items()}
    columns = {
        name: _figures(own, _rate(rounds[base])) | {"Acknowledged labels that are stored": stored[name]}
        for name, own in rounds.items()
    }
    return by_column(f"{options.participants} participants with no pause", columns)


def _rate(rounds: list[Round]) -> float:
    return median(each.rate for each in rounds)


def _figures(rounds: list[Round], base_rate: float) -> dict[str, str]:
    waits = [wait for each in rounds for wait in each.waits]
    usage = Usage(*(sum(getattr(each.usage, part) for each in rounds) for part in ("seconds", "server", "client")))
    return {
        "Labels a second, median round": figure(_rate(rounds)),
        "Each round": ", ".join(figure(each.rate) for each in rounds),
        "As a share of the first column: %": figure(100 * _rate(rounds) / base_rate),
        "The first column is this many times as fast": figure(base_rate / _rate(rounds)),
        **percentiles("A label", waits, 50, 95),
        "Server's CPU for a label: ms": figure(1000 * usage.server / len(waits)),
        **usage.cores(),
    }
