"""Turnmark's peak memory in a fresh process, from loading the model to the end of a chat. Needs Linux."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from benchmarks.replies.chats import Script, Turn
from benchmarks.replies.remote import Remote, Setup
from benchmarks.replies.timing import time_turnmark

SAMPLE_SECONDS = 0.002


@dataclass(frozen=True)
class Footprint:
    """Megabytes above the idle process. Resident memory includes the pages of mapped files, such as the weights'."""

    resident: float
    anonymous: float
    turns: list[Turn]


def footprint(model: str, samples: int, scripts: list[Script]) -> Footprint:
    with Remote(Setup("with_turnmark:Turnmark", (model,))) as turnmark, ThreadPoolExecutor(1) as pool:
        pid, finished = turnmark.call("pid"), Event()
        idle = _status(pid)

        def watch() -> float:
            """The kernel keeps a peak only for resident memory as a whole."""
            peak = idle["RssAnon"]
            while not finished.wait(SAMPLE_SECONDS):
                peak = max(peak, _status(pid)["RssAnon"])
            return peak

        anonymous = pool.submit(watch)
        try:
            turnmark.call("configure", samples)
            turns = time_turnmark(turnmark, scripts).turns
            turnmark.call("pause")
        finally:
            finished.set()
        return Footprint(_status(pid)["VmHWM"] - idle["VmRSS"], anonymous.result() - idle["RssAnon"], turns)


def _status(pid: int) -> dict[str, float]:
    lines = [line.split() for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.endswith(" kB")]
    return {name.rstrip(":"): int(size) * 1024 / 1e6 for name, size, _ in lines}
