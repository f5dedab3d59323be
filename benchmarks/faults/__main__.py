"""Faults under a running crowd, one at a time, in both modes.

    python -m benchmarks.faults [--mode embedded] [--only kill-server ...] [--people 20] [--outage 10] [--seed 0]

Prints a Markdown table, and exits with 1 on any breach. Needs Linux, and PostgreSQL and Redis installed for production
mode. Filling a disk needs the right to mount a tmpfs: run as root, or under `unshare -rm`.
"""

import argparse
import random
import sys
from collections import Counter
from pathlib import Path

from benchmarks.faults.audit import Kind
from benchmarks.faults.catalogue import FAULTS, faults_in
from benchmarks.faults.disk import can_mount
from benchmarks.faults.run import Outcome, Pace, Plan, started
from benchmarks.table import markdown

MODES = ["embedded", "production"]
COUNTED = [Kind.LOST, Kind.DOUBLED, Kind.OVER]
HEADER = [
    *("Mode", "Fault", "Acknowledged", "Lost", "Doubled", "Over raters", "Other breaches", "Slowest resume, s"),
    *("Median reply, s: usual, after", "Pushed: usual, after", "How it bit"),
]


def row(mode: str, outcome: Outcome, usual: Pace | None) -> list[str]:
    counts = Counter(breach.kind for breach in outcome.breaches)
    paces = (usual, outcome.pace)
    return [
        mode,
        ", ".join(outcome.proofs),
        f"{outcome.acknowledged:,}",
        *(str(counts[kind]) for kind in COUNTED),
        str(sum(count for kind, count in counts.items() if kind not in COUNTED)),
        f"{outcome.slowest_resume:.1f}",
        ", ".join(f"{pace.median_seconds:.2f}" if pace else "none" for pace in paces),
        ", ".join(f"{pace.pushed:.0%}" if pace else "none" for pace in paces),
        "; ".join(outcome.proofs.values()),
    ]


def plan_for(mode: str, options: argparse.Namespace, with_disk: bool) -> Plan:
    faults = [fault for fault in faults_in(mode == "production", with_disk) if fault.name in options.only]
    faults *= options.repeat
    random.Random(options.seed).shuffle(faults)
    return Plan(mode == "production", [[fault] for fault in faults], options.people, options.outage, options.seed)


def main() -> int:
    names = [fault.name for fault in FAULTS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mode", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="FAULT", help=", ".join(names))
    parser.add_argument("--people", type=int, default=20, help="At once, in each of the two campaigns.")
    parser.add_argument("--outage", type=float, default=10, help="Seconds that a fault lasts.")
    parser.add_argument("--repeat", type=int, default=1, help="Times that each fault strikes.")
    parser.add_argument("--seed", type=int, default=0, help="Of the crowd's choices and the faults' order.")
    parser.add_argument("--logs", type=Path, help="A folder in which to keep the site's logs.")
    options = parser.parse_args()
    if not (with_disk := can_mount()):
        print("Skipped: filling the disk, since a tmpfs can't be mounted. Try `unshare -rm`.", file=sys.stderr)
    rows, breached = [], False
    for mode in options.mode:
        plan = plan_for(mode, options, with_disk)
        if not plan.rounds:
            continue
        with started(plan) as run:
            usual = run.pace()
            for outcome in run.outcomes():
                rows.append(row(mode, outcome, usual))
                print(" | ".join(rows[-1]), file=sys.stderr)
                for breach in sorted(outcome.breaches):
                    print(f"  {breach.kind}: {breach.detail}", file=sys.stderr)
                breached |= bool(outcome.breaches)
                if options.logs:
                    options.logs.mkdir(parents=True, exist_ok=True)
                    (options.logs / f"{mode}.log").write_text(run.scene.site.logs())
    print(markdown(HEADER, sorted(rows, key=lambda cells: (cells[0], names.index(cells[1])))))
    return int(breached)


if __name__ == "__main__":
    sys.exit(main())
