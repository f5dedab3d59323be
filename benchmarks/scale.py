"""How Turnmark's time and memory grow with the number of labels.

    python -m benchmarks.scale [--million] [--runs 3]

Prints a Markdown table with a column for each size. Needs Linux. Commands are timed with their start-up.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.cost import Cost, resident_megabytes, typical
from benchmarks.dataset import BOTS, WORDS, replies
from benchmarks.table import figure, markdown
from benchmarks.turnmark_site import API, FORMATS, PAGES, Turnmark

LIMIT_SECONDS = 1800
SETTLE_SECONDS = 2  # the worker starts after the site first answers
FILTERS = {
    "unfiltered": "",
    "by bot": f"bot={next(iter(BOTS))}",
    "by answer": "answer=not_sensible",
    "by disagreement": "disagreement=true",
    "by text": f"text={WORDS[-1]}+{WORDS[-2]}",
}
FILTERS["by all four"] = "&".join(filter(None, FILTERS.values()))

Figures = Iterator[tuple[str, float]]


def _time_and_memory(what: str, cost: Cost) -> Figures:
    yield f"{what}: s", cost.seconds
    yield f"{what}: peak MB", cost.megabytes


def server_figures(site: Turnmark, runs: int) -> Figures:
    with site.serving() as server:
        yield "`serve` to /healthz, folder with the labels: s", server.start_seconds
        time.sleep(SETTLE_SECONDS)
        yield "Server, idle: MB", resident_megabytes(server.pid)
        site.sign_in(server)

        def seconds(path: str) -> float:
            return typical(runs, partial(server.request, path)).seconds

        yield "Dashboard: s", seconds(PAGES)
        for name, query in FILTERS.items():
            yield f"Conversations, {name}: s", seconds(f"{PAGES}conversations/?{query}")
        yield "Report page, first after a start: s", server.request(f"{PAGES}report/").seconds
        yield "Server, after a report page: MB", resident_megabytes(server.pid)
        yield "Report page: s", seconds(f"{PAGES}report/")
        yield "Report, API: s", seconds(f"{API}report/")
        for format in FORMATS:
            yield f"Export, {format}, API: s", typical(runs, partial(site.export_by_api, server, format)).seconds
            yield f"Server, after the {format} export too: MB", resident_megabytes(server.pid)


def figures(folder: Path, labels: int, runs: int) -> Figures:
    site = Turnmark(folder / "site", LIMIT_SECONDS)
    with site.serving() as server:
        yield "`serve` to /healthz, empty folder: s", server.start_seconds
    yield from _time_and_memory("Import", site.import_labels(replies(labels)))
    yield from server_figures(site, runs)
    yield from _time_and_memory("Report, command", typical(runs, site.report_by_command))
    for format in FORMATS:
        cost = typical(runs, partial(site.export_by_command, format))
        yield from _time_and_memory(f"Export, {format}, command", cost)
    # Last, so that no server generates these replies while it is being timed.
    yield from _time_and_memory("Create, generic bots", site.create_generic(replies(labels)))
    yield from _time_and_memory("Generate their replies", site.command("generate", "generic")[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--million", action="store_true", help="add a column for 1,000,000 labels")
    parser.add_argument("--runs", type=int, default=3, help="of each page, report and export; the median is shown")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs is at least 1")
    columns = {}
    for labels in [1_000, 100_000] + [1_000_000] * options.million:
        title = f"{labels:,} labels"
        print(title, file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            columns[title] = dict(figures(Path(folder), labels, options.runs))
    rows = ([what, *(figure(column[what]) for column in columns.values())] for what in columns[title])
    print(markdown(["What", *columns], rows))


if __name__ == "__main__":
    main()
