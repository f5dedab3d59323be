"""What a fault acts on, and the ways to wait until it has bitten."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.faults.bot import ScriptedBots
from benchmarks.faults.crowd import CHAT, Crowd
from benchmarks.faults.deployment import Deployment

PATIENCE = 60


def wait_for(check: Callable[[], object], deadline: float) -> bool:
    while not check():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


@dataclass
class Scene:
    site: Deployment
    bots: ScriptedBots
    crowd: Crowd
    outage: float  # seconds that a fault lasts after it has bitten

    def until(self, check: Callable[[], object], what: str) -> None:
        """Newcomers arrive meanwhile, since earlier faults may have stalled everyone else."""
        for _ in range(2 * PATIENCE):
            if wait_for(check, time.monotonic() + 0.5):
                return
            self.crowd.add(CHAT, replaced=False)
        raise TimeoutError(f"Waited in vain for {what}.\n{self.site.logs()[-4000:]}")

    @contextmanager
    def in_mid_reply(self) -> Iterator[int]:
        """The port of a request that the bot answers only when the block ends."""
        with self.bots.holding() as held:
            self.until(lambda: held.port, "a reply in flight")
            yield held.port

    def calls_fail(self, since: int, or_sockets: bool = False) -> str:
        """Sit out the outage, and say what failed. `since` is a place in the ledger's failures."""
        failures = self.crowd.ledger.failures
        self.until(lambda: any(or_sockets or "socket" not in cause for cause in failures[since:]), "a call to fail")
        time.sleep(self.outage)
        return ", ".join(f"{count} × {cause}" for cause, count in Counter(failures[since:]).most_common())

    def messages_arrive(self, count: int) -> str:
        """Sit out the outage, with at least so many messages written in it."""
        began, ledger = time.monotonic(), self.crowd.ledger

        def written() -> set[str]:
            return {call.text for call in ledger.acknowledged("messages", since=began) if call.began > began}

        self.until(lambda: len(written()) >= count, "messages to be taken")
        time.sleep(self.outage)
        now = time.monotonic()
        slowest = max((call.ended or now) - call.began for call in ledger.calls if call.began > began)
        return f"{len(written())} × message taken meanwhile, slowest call {slowest:.1f} s"

    @property
    def failures(self) -> int:
        return len(self.crowd.ledger.failures)
