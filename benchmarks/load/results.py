"""Row 5: the report and the exports of a large campaign, alone and then while people label."""

import asyncio
from argparse import Namespace
from functools import partial

import aiohttp

from benchmarks.cost import Cost, resident_megabytes, typical
from benchmarks.dataset import replies
from benchmarks.load.columns import by_column
from benchmarks.load.crowd import Crowd, check_stored
from benchmarks.load.meter import percentiles
from benchmarks.load.people import TurnmarkPerson
from benchmarks.load.sites import LIMIT_SECONDS, Running, Site, Sites, note
from benchmarks.table import figure
from benchmarks.turnmark_site import FORMATS, LABELLED, OFFERED

# The report comes last, since a process keeps the memory that it has once taken.
JOBS = {**{f"Export, {format}": f"export/?format={format}" for format in FORMATS}, "Report": "report/"}
RUNS = 3
WARM_UP_LABELS = 200


def _path(campaign: str, job: str) -> str:
    return f"/api/v1/campaigns/{campaign}/{JOBS[job]}"


async def run(sites: Sites, options: Namespace) -> str:
    sizes = (options.labels // 10, options.labels)
    columns: dict[str, dict[str, str]] = {job: {} for job in JOBS}
    seconds = {}
    for size in sizes:
        site = sites.filled(size)
        count = site.count_labels()  # more than the size, if an earlier row has labelled here
        site.import_labels(replies(WARM_UP_LABELS))
        with site.running() as running:
            site.sign_in(running.server)
            for job, (before, cost) in _alone(running).items():
                seconds[job, size] = cost.seconds
                columns[job][f"{count:,} labels: s"] = figure(cost.seconds)
                columns[job][f"{count:,} labels, MB before and at the peak"] = f"{before:.0f}, {cost.megabytes:.0f}"
            meanwhile = await _meanwhile(site, running, options) if size == sizes[1] else ""
    for job, column in columns.items():
        column["Ratio of the times"] = figure(seconds[job, sizes[1]] / seconds[job, sizes[0]])
    return f"{by_column('Through the API', columns)}\n\n{meanwhile}"


def _alone(running: Running) -> dict[str, tuple[float, Cost]]:
    """A tiny campaign goes first, or loading libraries would slow the smaller size and so flatter the ratio."""
    server, costs = running.server, {}
    for job in JOBS:
        server.request(_path(LABELLED, job))
        costs[job] = resident_megabytes(server.pid), typical(RUNS, partial(server.request, _path(OFFERED, job)))
        note(f"{job}: {figure(costs[job][1].seconds)} s")
    return costs


async def _meanwhile(site: Site, running: Running, options: Namespace) -> str:
    newcomer = partial(TurnmarkPerson, running.server.url, OFFERED)
    async with Crowd(newcomer, options.participants, running.pids) as crowd:
        rounds = {"Nothing else": await crowd.label_during(asyncio.sleep(options.seconds))}
        endings = {}
        for job in JOBS:
            # Leaving a report would not stop it, so it always runs to its end.
            limit = None if job == "Report" else options.export_seconds
            download = asyncio.create_task(_download(running, job, limit))
            rounds[job] = await crowd.label_during(download)
            endings[job] = download.result()
    columns = {
        name: {
            "Labels a second": figure(each.rate),
            "As a share of the first column: %": figure(100 * each.rate / rounds["Nothing else"].rate),
            **percentiles("A label", each.waits, 50, 95, 100),
            "Timed for: s": figure(each.usage.seconds),
            "The download": endings.get(name, ""),
            **each.usage.cores(),
        }
        for name, each in rounds.items()
    }
    table = by_column(f"{options.participants} participants with no pause, meanwhile", columns)
    return f"{table}\n\nAcknowledged labels that are stored: {check_stored(crowd.receipts, site.stored_labels())}"


async def _download(running: Running, job: str, limit: float | None) -> str:
    headers = {"Authorization": running.server.client.headers["Authorization"]}
    size, patience = 0, aiohttp.ClientTimeout(total=limit or LIMIT_SECONDS)
    async with aiohttp.ClientSession(running.server.url, headers=headers, timeout=patience) as session:
        try:
            async with session.get(_path(OFFERED, job), raise_for_status=True) as response:
                async for chunk in response.content.iter_any():
                    size += len(chunk)
        except TimeoutError:
            return f"left at {figure(size / 1e6)} MB"
    return f"whole, {figure(size / 1e6)} MB"
