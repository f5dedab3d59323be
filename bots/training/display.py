"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import time

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

SECONDS_A_LINE = 30


class Display:
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        self.bar = Progress(*columns, console=self._console, transient=True, disable=not self._console.is_terminal)
        self._task = self.bar.add_task("Loading", total=1)
        self._last_line = time.monotonic()

    def say(self, message: str) -> None:
        self._console.print(message)
        self._last_line = time.monotonic()

    def show(self, doing: str, share: float) -> None:
        self.bar.update(self._task, description=doing, completed=share)
        if self.bar.disable and time.monotonic() - self._last_line > SECONDS_A_LINE:
            self.say(f"{doing} ({share:.0%})")


def listed(losses: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in losses.items())
