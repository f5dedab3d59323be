"""How the site holds up under a crowd. Prints a Markdown table for each row. Needs Linux.

labels     labels a second with no pause, beside Potato if --potato is given
large      the same in a campaign that already holds --labels labels
"""

import argparse
import asyncio
from pathlib import Path

from benchmarks.load import rates
from benchmarks.load.sites import Sites
from benchmarks.services import scratch_folder

ROWS = {"labels": rates.run, "large": rates.run}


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
    ):
        parser.add_argument(f"--{name}", type=positive, default=default, help=f"{meaning}; default: {default:,}")
    return parser.parse_args()


def main() -> None:
    options = parse()
    with scratch_folder() as folder, Sites(folder, options.production) as sites:
        print(f"{'Production' if options.production else 'Embedded'} mode\n")
        for run in dict.fromkeys(run for name, run in ROWS.items() if name in options.rows):
            print(asyncio.run(run(sites, options)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
