"""Turnmark beside Potato, on the same seeded data.

    python -m venv POTATO_VENV && POTATO_VENV/bin/pip install potato-annotation==2.12.1 gunicorn pyarrow
    python -m benchmarks.versus_potato POTATO_VENV [--labels 100000] [--runs 3] [--steps 20] [--limit 120]

Prints a Markdown table. Needs Linux, and `chromium` on the PATH. Only one tool runs at a time.
"""

import argparse
import json
import math
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pyarrow import parquet

from benchmarks import potato_site, turnmark_site
from benchmarks.browser import visit
from benchmarks.cost import Cost, typical
from benchmarks.dataset import ITEMS_PER_RATER, replies
from benchmarks.potato_site import Potato
from benchmarks.table import figure, markdown
from benchmarks.turnmark_site import API, FORMATS, PAGES, Turnmark

OFFERED_LABELS = 10_000  # the size of the campaign that the browser works on
UNFINISHED = Cost(math.inf, math.nan)


@dataclass(frozen=True)
class Row:
    what: str
    potato: float  # infinite: over the time limit; not a number: not measured
    turnmark: float

    def cells(self, limit: float) -> list[str]:
        if math.isnan(self.potato):
            return [self.what, "n/a", figure(self.turnmark), ""]
        over, potato = ("over ", limit) if math.isinf(self.potato) else ("", self.potato)
        ratio = f"{over}{figure(potato / self.turnmark)}×" if self.turnmark else ""
        return [self.what, over + figure(potato), figure(self.turnmark), ratio]


def _within_limit(runs: int, work: Callable[[], Cost]) -> Cost:
    try:
        return typical(runs, work)
    except TimeoutError:
        return UNFINISHED


def participant_rows(potato: Potato, turnmark: Turnmark, steps: int) -> Iterator[Row]:
    with potato.serving() as server:
        theirs = visit(f"{server.url}/?participant=p1", potato_site.CONTROLS, steps)
    path = turnmark.offer(replies(OFFERED_LABELS))
    with turnmark.serving() as server:
        ours = visit(f"{server.url}{path}?participant=p1", turnmark_site.CONTROLS, steps)
    yield Row("First load, the page alone: requests", theirs.page.requests, ours.page.requests)
    yield Row("First load, the page alone: KB", theirs.page.kilobytes, ours.page.kilobytes)
    yield Row("First load, to the first item: requests", theirs.first_item.requests, ours.first_item.requests)
    yield Row("First load, to the first item: KB", theirs.first_item.kilobytes, ours.first_item.kilobytes)
    yield Row("The same, if a proxy gzipped every body: KB", theirs.gzipped_kilobytes, ours.gzipped_kilobytes)
    yield Row("Requests to other hosts, blocked", theirs.blocked, ours.blocked)
    yield Row("Last answer to next item: requests", theirs.step_requests, ours.step_requests)
    yield Row("Last answer to next item: ms", theirs.step_ms, ours.step_ms)


def report_rows(potato: Potato, turnmark: Turnmark, runs: int) -> Iterator[Row]:
    """Potato gives no score per bot, so its agreement figure stands against each form of the report."""
    answer = potato.folder / "agreement.json"
    with potato.serving() as server:
        theirs = _within_limit(runs, partial(server.request, potato_site.AGREEMENT, save_as=answer))
    with turnmark.serving() as server:
        turnmark.sign_in(server)
        ours = {
            "page, first after a start": server.request(f"{PAGES}report/"),
            "page": typical(runs, partial(server.request, f"{PAGES}report/")),
            "API": typical(runs, partial(server.request, f"{API}report/")),
        }
        agreement = server.client.get(f"{API}report/").json()["agreement"]
    ours["command"] = typical(runs, turnmark.report_by_command)
    for way, cost in ours.items():
        yield Row(f"Report (Potato: agreement only), {way}: s", theirs.seconds, cost.seconds)
    if theirs is not UNFINISHED:
        for schema in json.loads(answer.read_text())["schemas"]:  # proves that both read the same labels
            if not math.isclose(schema["value"], agreement[schema["schema"]]["alpha"], abs_tol=1e-6):
                raise RuntimeError(f"The two tools' alphas differ: {schema}, and {agreement}.")


def _labels_in(path: Path) -> int:
    if path.suffix == ".parquet":
        return parquet.read_metadata(path).num_rows
    with path.open() as lines:
        if path.suffix == ".csv":
            return sum(1 for _ in lines) - 1
        # Turnmark writes a conversation on each line, and Potato a label.
        return sum(len(row["messages"][-1]["labels"]) if "messages" in row else 1 for row in map(json.loads, lines))


def _export(tool: Potato | Turnmark, way: str, format: str, labels: int, runs: int) -> Cost:
    timed = _within_limit if isinstance(tool, Potato) else typical
    tool.exported(format).unlink(missing_ok=True)
    if way == "command":
        cost = timed(runs, partial(tool.export_by_command, format))
    else:
        with tool.serving() as server:  # a fresh one, since a process keeps the memory that earlier work took
            if isinstance(tool, Turnmark):
                tool.sign_in(server)
            cost = timed(runs, partial(tool.export_by_api, server, format))
    if cost is not UNFINISHED and (found := _labels_in(tool.exported(format))) != labels:
        raise RuntimeError(f"{type(tool).__name__}'s {format} export holds {found:,} labels, not {labels:,}.")
    return cost


def export_rows(potato: Potato, turnmark: Turnmark, labels: int, runs: int) -> Iterator[Row]:
    for format in FORMATS:
        is_able = format != "parquet" or potato.writes_parquet()
        if not is_able:
            print("Potato writes Parquet only with pyarrow in its environment.", file=sys.stderr)
        for way in ("API", "command"):
            theirs = _export(potato, way, format, labels, runs) if is_able else Cost(math.nan, math.nan)
            ours = _export(turnmark, way, format, labels, runs)
            yield Row(f"Export, {format}, {way}: s", theirs.seconds, ours.seconds)
            yield Row(f"Export, {format}, {way}: peak MB", theirs.megabytes, ours.megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("venv", metavar="POTATO_VENV", type=Path)
    parser.add_argument("--labels", type=int, default=100_000, help="for the report and the exports")
    parser.add_argument("--runs", type=int, default=3, help="of each report and export")
    parser.add_argument("--steps", type=int, default=20, help="items to label in the browser")
    parser.add_argument("--limit", type=float, default=120, help="seconds to wait for any one thing")
    options = parser.parse_args()
    labels, runs, limit = options.labels, options.runs, options.limit
    if not (options.venv / "bin/gunicorn").exists():
        parser.error(f"{options.venv} is not an environment with Potato and gunicorn in it")
    if labels < 20 or labels % 20 or runs < 1 or not 0 < options.steps < ITEMS_PER_RATER:
        parser.error(f"--labels is a multiple of 20, --runs at least 1, and --steps 1 to {ITEMS_PER_RATER - 1}")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("The participant's page", file=sys.stderr)
        potato = Potato(folder / "potato-open", limit, options.venv, replies(OFFERED_LABELS))
        rows = list(participant_rows(potato, Turnmark(folder / "turnmark-open", limit), options.steps))

        print("The report", file=sys.stderr)
        potato = Potato(folder / "potato", limit, options.venv, replies(labels))
        potato.store_labels(replies(labels))
        turnmark = Turnmark(folder / "turnmark", limit)
        turnmark.import_labels(replies(labels))
        rows += report_rows(potato, turnmark, runs)

        print("The exports", file=sys.stderr)
        rows += export_rows(potato, turnmark, labels, runs)
        header = ["What", f"Potato {potato.version()}", "Turnmark", "Potato ÷ Turnmark"]
    print(markdown(header, (row.cells(limit) for row in rows)))
    print(f"\nReport and exports: {labels:,} labels, median of {runs}, time limit {limit:g} s.", end=" ")
    print(f"Next item: median of {options.steps}. Memory by API is the whole server's.")


if __name__ == "__main__":
    main()
