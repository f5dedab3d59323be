"""Row 4: many people who stay connected, and act at a person's pace."""

import asyncio
import random
import resource
import time
from argparse import Namespace
from collections import Counter
from dataclasses import dataclass, field

import aiohttp

from benchmarks.cost import resident_megabytes
from benchmarks.dataset import ITEMS_PER_RATER, VOTES, replies
from benchmarks.load.bot import CHATS, MOST_TURNS, chat_campaign
from benchmarks.load.columns import by_column
from benchmarks.load.crowd import check_stored
from benchmarks.load.meter import Meter, percentiles
from benchmarks.load.people import PATIENCE_SECONDS, Receipt, State, TurnmarkPerson, send_home
from benchmarks.load.sites import Running, Sites, note
from benchmarks.table import figure
from benchmarks.turnmark_site import OFFERED

QUICK = 0.2
MOST_CONCURRENCY = 1024
FAULTS = (aiohttp.ClientError, TimeoutError, TypeError)  # the last is a socket that closed in place of answering


@dataclass
class Record:
    pause: float
    full_at: float  # when the last one has been due to join
    end: float
    joins: list[float] = field(default_factory=list)
    sockets: list[float] = field(default_factory=list)
    early_calls: list[float] = field(default_factory=list)
    calls: list[float] = field(default_factory=list)
    replies: list[float] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)

    def count(self, error: Exception) -> None:
        self.errors[str(getattr(error, "status", type(error).__name__))] += 1


class Visitor:
    """Every time is counted from when the call was due, so a slow answer can't hide the calls that it held up."""

    def __init__(self, person: TurnmarkPerson, record: Record) -> None:
        self.person, self.record = person, record
        self.asked_at: float | None = None
        self.pushed: State | None = None  # kept apart, since a reply may overtake the answer to its own message

    async def stay(self, arrival: float) -> None:
        person, record = self.person, self.record
        await _until(arrival)
        try:
            await person.join()
            joined = time.perf_counter()
            record.joins.append(joined - arrival)
            socket = await person.open_socket()
            await socket.receive_json(timeout=PATIENCE_SECONDS)
            record.sockets.append(time.perf_counter() - joined)
        except FAULTS as error:
            record.count(error)
            return
        listening = asyncio.create_task(self._listen(socket))
        due = arrival
        while (due := due + record.pause) < record.end:
            await _until(due)
            try:
                await self._act(due)
                seconds = time.perf_counter() - due
            except FAULTS as error:
                record.count(error)
                seconds = float("inf")
            (record.calls if due >= record.full_at else record.early_calls).append(seconds)
        await _until(record.end)
        if listening.done():
            record.errors["socket closed"] += 1
        listening.cancel()

    async def _act(self, due: float) -> None:
        person = self.person
        if self.pushed and len(self.pushed["turns"]) > len(person.state["turns"]):
            person.state = self.pushed
        if person.item:
            self.record.receipts.append(await person.label())
        elif person.state["step"] == "write":
            self.asked_at = due
            await person.write()
        else:
            self.record.errors[f"nothing to do: {person.state.get('reason') or person.state['step']}"] += 1
            person.state = await person.poll()

    async def _listen(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        async for message in socket:
            state = message.json()
            if self.asked_at and state["step"] == "label":
                self.record.replies.append(time.perf_counter() - self.asked_at)
                self.pushed, self.asked_at = state, None


async def _until(moment: float) -> None:
    await asyncio.sleep(moment - time.perf_counter())


async def run(sites: Sites, options: Namespace) -> str:
    site, count, columns = sites.empty("connected"), options.connected, {}
    acts = (options.join_seconds + options.stay_seconds) // options.pause_seconds
    if acts >= 2 * MOST_TURNS:
        raise SystemExit(f"A chat has at most {MOST_TURNS} turns. Ask for a shorter stay.")
    site.offer(replies(options.items * VOTES), items_per_participant=max(ITEMS_PER_RATER, acts + 1))
    async with chat_campaign(site, options.bot_seconds, min(count, MOST_CONCURRENCY), count):
        for name, campaign in {"Static": OFFERED, f"Chats, with a bot of {options.bot_seconds} s": CHATS}.items():
            with site.running() as running:
                note(f"{name}: {options.join_seconds + options.stay_seconds} s")
                columns[name], receipts = await _hold(running, campaign, options)
            columns[name]["Acknowledged labels that are stored"] = check_stored(receipts, site.stored_labels())
    return by_column(f"{count:,} connected, each acting every {options.pause_seconds} s", columns)


async def _hold(running: Running, campaign: str, options: Namespace) -> tuple[dict[str, str], list[Receipt]]:
    # Raised only now, so that the server keeps the limit that it would have had.
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    people = [TurnmarkPerson(running.server.url, campaign) for _ in range(options.connected)]
    start, rng = time.perf_counter(), random.Random(1)
    full_at = start + options.join_seconds
    record = Record(options.pause_seconds, full_at, full_at + options.stay_seconds)
    try:
        visits = asyncio.gather(*(Visitor(person, record).stay(rng.uniform(start, full_at)) for person in people))
        await _until(full_at)
        meter = Meter(running.pids)
        await visits
        usage, megabytes = meter.read(), resident_megabytes(running.server.pid)
    finally:
        await send_home(people)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    return _figures(record) | usage.cores() | {"Web processes' memory: MB": figure(megabytes)}, record.receipts


def _share_quick(seconds: list[float]) -> str:
    return f"{100 * sum(each <= QUICK for each in seconds) / len(seconds):.1f}" if seconds else "none"


def _figures(record: Record) -> dict[str, str]:
    return {
        "Calls once all have joined": figure(len(record.calls)),
        f"Within {QUICK} s: %": _share_quick(record.calls),
        **percentiles("A call", record.calls, 50, 95, 99),
        f"Calls while others were joining, within {QUICK} s: %": _share_quick(record.early_calls),
        f"Joins within {QUICK} s: %": _share_quick(record.joins),
        **percentiles("A join", record.joins, 50, 95, 99),
        **percentiles("A socket's first state", record.sockets, 50, 95),
        **percentiles("From message to reply", record.replies, 50, 95),
        "Errors": ", ".join(f"{count:,} ({kind})" for kind, count in record.errors.items()) or "0",
    }
