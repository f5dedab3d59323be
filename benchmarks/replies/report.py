"""The benchmark's tables."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import mean, median

from benchmarks.replies.chats import Turn
from benchmarks.replies.footprint import Footprint
from benchmarks.replies.peers import CTRANSLATE2, LLAMA_CPP_PYTHON
from benchmarks.replies.subject import Subject
from benchmarks.replies.timing import Timed
from benchmarks.table import figure, markdown

Outcome = Timed | str  # or why the contender could not run

SIZES = ["Prompt tokens", "Generated tokens", "Winner's tokens"]
SPEED = ["Model", "Samples", "Contender", "Setting", "Replies", "Median s", "Mean s"]
SPEED += ["Turnmark's ratio: median", "Mean", *SIZES, "Score error"]
THROUGHPUT = ["Model", "Samples", "Load", "Replies", "Replies a second", *SIZES]
SITE = ["Model", "Samples", "Chats at once", "Replies", "Median s", "Mean s", "Replies a second"]
MEMORY = ["Model", "Samples", "float32 weights: MB", "Peak RSS: MB", "× weights", "Peak anonymous: MB", "× weights"]
MEMORY += ["Largest score error"]


def machine(threads: int) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    versions = {"Python": platform.python_version(), **{name: version(name) for name in ("torch", "transformers")}}
    versions |= {"CTranslate2": CTRANSLATE2, "llama-cpp-python": LLAMA_CPP_PYTHON}
    listed = ", ".join(f"{name} {number}" for name, number in versions.items())
    return f"{next(names, platform.machine())}, {threads} threads. {listed}."


class Report:
    def __init__(self) -> None:
        self._speed: list[list[str]] = []
        self._throughput: list[list[str]] = []
        self._site: list[list[str]] = []
        self._memory: list[list[str]] = []

    def speed(self, subject: Subject, samples: int, outcomes: dict[str, Outcome], check: bool) -> None:
        """With `check`, two of the scores in each contender's last reply are compared with a plain pass."""
        own = outcomes.get("turnmark")
        for name, outcome in outcomes.items():
            row = [subject.title, str(samples), name]
            if isinstance(outcome, str):
                row.append(f"Can't run: {outcome}")
            else:
                times = _times(outcome)
                row += [outcome.setting, str(len(outcome.turns)), *map(figure, times)]
                if isinstance(own, Timed):
                    row += [figure(theirs / ours) for theirs, ours in zip(times, _times(own), strict=True)]
                else:
                    row += ["", ""]
                row += _sizes(subject, outcome.turns)
                if check:
                    row.append(f"{subject.largest_error(outcome.turns[-1:], each=2):.6f}")
            self._speed.append(row + [""] * (len(SPEED) - len(row)))

    def throughput(self, subject: Subject, samples: int, load: str, turns: list[Turn], seconds: float) -> None:
        figures = [str(len(turns)), figure(len(turns) / seconds), *_sizes(subject, turns)]
        self._throughput.append([subject.title, str(samples), load, *figures])

    def site(self, subject: Subject, samples: int, at_once: int, seconds: list[float], total: float) -> None:
        figures = map(figure, (median(seconds), mean(seconds), len(seconds) / total))
        self._site.append([subject.title, str(samples), str(at_once), str(len(seconds)), *figures])

    def memory(self, subject: Subject, samples: int, used: Footprint) -> None:
        weights = subject.float32_megabytes()
        figures = [weights, used.resident, used.resident / weights, used.anonymous, used.anonymous / weights]
        error = subject.largest_error(used.turns, each=2)
        self._memory.append([subject.title, str(samples), *map(figure, figures), f"{error:.6f}"])

    def tables(self) -> Iterator[str]:
        for title, header, rows in (
            (
                "A running chat. Token counts are means for a reply, and generated ones cover all its samples.",
                SPEED,
                self._speed,
            ),
            ("Turnmark with no pause between turns.", THROUGHPUT, self._throughput),
            ("Turnmark's site, from sending a message to getting its reply.", SITE, self._site),
            (
                "Turnmark's memory above an idle process, and its scores against a plain float32 pass.",
                MEMORY,
                self._memory,
            ),
        ):
            if rows:
                yield f"{title}\n\n{markdown(header, rows)}"


def _times(timed: Timed) -> tuple[float, float]:
    seconds = [turn.seconds for turn in timed.turns]
    return median(seconds), mean(seconds)


def _sizes(subject: Subject, turns: list[Turn]) -> list[str]:
    return [
        figure(mean(len(subject.layout.prompt(turn.chat)) for turn in turns)),
        figure(mean(sum(len(one.tokens) for one in turn.reply.candidates) for turn in turns)),
        figure(mean(len(turn.reply.candidates[0].tokens) for turn in turns)),
    ]
