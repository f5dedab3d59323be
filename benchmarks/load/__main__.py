"""How the site holds up under a crowd. Prints a Markdown table for each row. Needs Linux.

labels     labels a second with no pause, beside Potato if --potato is given
large      the same in a campaign that already holds --labels labels, with a sixth of its work left
protocols  the same when stopping early, with pairs, with a human bot, and against an earlier campaign
chats      the time that the site adds to a remote bot's reply
connected  many people who keep their connections open and act at a person's pace, labelling and then chatting
results    the report and the exports at --labels and at a tenth of it; then labelling while they run
people     the pages and calls for managing a crowd, at a tenth and a hundredth of --labels

In each static campaign a person labels 50 items, and then a newcomer joins in their place.
"""

import argparse
import asyncio
from pathlib import Path

from benchmarks.load import chats, connected, managing, rates, results
from benchmarks.load.bot import MOST_TURNS
from benchmarks.load.sites import Sites
from benchmarks.services import scratch_folder

ROWS = {
    "labels": rates.run,
    "large": rates.run,
    "protocols": rates.run,
    "chats": chats.run,
    "connected": connected.run,
    "results": results.run,
    "people": managing.run,
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.load", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="+", choices=ROWS, metavar="ROW")
    parser.add_argument("--production", action="store_true", help="PostgreSQL, Redis, two web processes and a worker")
    parser.add_argument("--potato", type=Path, metavar="VENV", help="with potato-annotation==2.12.1 and gunicorn")
    for name, default, meaning in (
        ("participants", 50, "at once"),
        ("items", 20_000, "in a new static campaign"),
        ("labels", 1_000_000, "already stored in the large campaign"),
        ("rounds", 3, "for each subject"),
        ("seconds", 10, "in a round"),
        ("turns", 5, "chats: timed messages from each person, in each manner"),
        ("bot-seconds", 2, "the remote bot's time for a reply"),
        ("connected", 1000, "connected: how many people"),
        ("pause-seconds", 10, "connected: from one of a person's calls to the next"),
        ("join-seconds", 60, "connected: everyone joins within this time"),
        ("stay-seconds", 40, "connected: and all stay for this long afterwards"),
        ("export-seconds", 10, "results: while people label, an export is left after this long"),
    ):
        parser.add_argument(f"--{name}", type=positive, default=default, help=f"{meaning}; default: {default:,}")
    options = parser.parse_args()
    if options.potato and not (options.potato / "bin/gunicorn").exists():
        parser.error(f"--potato: {options.potato} has no bin/gunicorn")
    if options.labels < 1000:
        parser.error("--labels is at least 1,000")
    if 3 * options.turns + 1 >= MOST_TURNS:
        parser.error(f"--turns is below {MOST_TURNS // 3}")
    return options


def main() -> None:
    options = parse()
    with scratch_folder() as folder, Sites(folder, options.production) as sites:
        print(f"{'Production' if options.production else 'Embedded'} mode\n")
        for run in dict.fromkeys(run for name, run in ROWS.items() if name in options.rows):
            print(asyncio.run(run(sites, options)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
