"""A site under a crowd, and rounds of faults: each is struck, recovered from, and audited."""

import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

import httpx

from benchmarks.faults import researcher
from benchmarks.faults.audit import Breach, Kind, audit
from benchmarks.faults.bot import ScriptedBots
from benchmarks.faults.catalogue import Fault
from benchmarks.faults.crowd import CHAT, STATIC, THINK_SECONDS, Crowd
from benchmarks.faults.deployment import Deployment
from benchmarks.faults.ledger import Wait
from benchmarks.faults.researcher import RATERS, STATIC_CONCURRENCY, Stored
from benchmarks.faults.scene import PATIENCE, Scene, wait_for
from benchmarks.services import scratch_folder

RESUME_SECONDS = 30


@dataclass(frozen=True)
class Plan:
    production: bool
    rounds: Sequence[Sequence[Fault]]  # the faults of one round follow at once
    people: int  # in each of the two campaigns
    outage: float
    seed: int
    door: bool = True  # it holds newcomers while replies are behind, which slows faults that follow at once


@dataclass(frozen=True)
class Pace:
    """Of a sample of replies."""

    median_seconds: float
    pushed: float  # the share that came by socket


@dataclass
class Outcome:
    proofs: dict[str, str] = field(default_factory=dict)  # by fault
    acknowledged: int = 0  # labels and messages
    slowest_resume: float = 0
    pace: Pace | None = None  # after the recovery
    breaches: set[Breach] = field(default_factory=set)


class Run:
    def __init__(self, plan: Plan, scene: Scene, api: httpx.Client) -> None:
        self.plan, self.scene, self.api, self.ledger = plan, scene, api, scene.crowd.ledger
        self.stored: list[Stored] = []
        self.known: set[Breach] = set()

    def outcomes(self) -> Iterator[Outcome]:
        for number, faults in enumerate(self.plan.rounds, 1):
            yield self._round(faults, is_last=number == len(self.plan.rounds))

    def _round(self, faults: Sequence[Fault], is_last: bool) -> Outcome:
        outcome, began, site = Outcome(), time.monotonic(), self.scene.site
        for fault in faults:
            outcome.proofs[fault.name] = fault.strike(self.scene)
        ended = time.monotonic()
        self._await_resumption(ended)
        outcome.pace = self.pace()
        outcome.slowest_resume = self._await_resumption(ended)  # a fault can also strand what is sent after it
        if outcome.slowest_resume > RESUME_SECONDS or outcome.pace is None:
            outcome.breaches.add(Breach(Kind.STUCK, f"{outcome.slowest_resume:.1f} s"))
        outcome.breaches |= {Breach(Kind.DIED, each.log.stem) for each in site.programs if each.has_died}
        if is_last:
            self.scene.crowd.disperse()
        found = self._audit(time.monotonic() if is_last else ended)
        outcome.breaches |= found - self.known
        self.known |= found
        done = self.ledger.acknowledged("labels", "messages", since=began)
        outcome.acknowledged = len({(call.person, call.text) for call in done})
        if not is_last:
            site.restart_killed()
        return outcome

    def _await_resumption(self, ended: float) -> float:
        """Wait out every call and reply now awaited. The longest that any took, counted from the fault's end."""
        awaited = [each for each in (*self.ledger.calls, *self.ledger.waits) if (each.ended or ended) >= ended]
        wait_for(lambda: all(each.ended for each in awaited), time.monotonic() + RESUME_SECONDS + 1)
        return max(((each.ended or time.monotonic()) - max(each.began, ended) for each in awaited), default=0)

    def pace(self) -> Pace | None:
        """Of the next messages' replies. None if they don't come."""
        first, count = len(self.ledger.waits), self.plan.people

        def answered() -> list[Wait]:
            return [wait for wait in self.ledger.waits[first:] if wait.ended and wait.pushed is not None]

        if not wait_for(lambda: len(answered()) >= count, time.monotonic() + PATIENCE):
            return None
        seconds = statistics.median(wait.ended - wait.began for wait in answered())
        return Pace(seconds, statistics.fmean(wait.pushed for wait in answered()))

    def _audit(self, before: float) -> set[Breach]:
        while True:
            now = time.monotonic()
            self.stored = [researcher.read(self.api, campaign) for campaign in (STATIC, CHAT)]
            found = audit(self.ledger, self.stored, self.scene.site.logs(), now)
            # Those who left are owed their replies too, but no page says when these have come.
            owed = audit(self.ledger, self.stored, "", before) - self.known
            if all(breach.kind != Kind.UNANSWERED for breach in owed) or now > before + RESUME_SECONDS:
                return {breach for breach in found if breach.kind != Kind.UNANSWERED} | owed
            time.sleep(0.5)


@contextmanager
def started(plan: Plan) -> Iterator[Run]:
    faults = [fault for faults in plan.rounds for fault in faults]
    # Static replies come about as fast as they are labelled, so that items fill up and faults meet both kinds of job.
    contexts_a_second = plan.people / THINK_SECONDS / RATERS[STATIC] / 2
    longest = PATIENCE * len(plan.rounds) + (plan.outage + 10) * len(faults)
    stock = 16 * plan.people
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        bots = stack.enter_context(ScriptedBots(STATIC_CONCURRENCY / contexts_a_second, stock))
        site = Deployment(folder, plan.production, any(fault.fills_disk for fault in faults), stack)
        token = site.start()
        headers = {"Authorization": f"Bearer {token}"}
        api = httpx.Client(base_url=f"{site.url}/api/v1/", headers=headers, timeout=PATIENCE, trust_env=False)
        stack.enter_context(api)
        if not wait_for(lambda: _is_healthy(api, site), time.monotonic() + PATIENCE):
            raise RuntimeError(f"The site did not start:\n{site.logs()[-4000:]}")
        researcher.open_campaigns(api, bots, stock + int(contexts_a_second * longest), plan.people, plan.door)
        crowd = stack.enter_context(Crowd(site.url, plan.seed))
        crowd.ledger.secrets += [token, bots.key, site.secret_key]
        for campaign in (STATIC, CHAT) * plan.people:
            crowd.add(campaign)
        run = Run(plan, Scene(site, bots, crowd, plan.outage), api)
        if not run.pace():  # the first replies wait for the workers and the bots' warm-up
            raise RuntimeError(f"The chats did not start: {crowd.ledger.sent_away}\n{site.logs()[-4000:]}")
        yield run


def _is_healthy(api: httpx.Client, site: Deployment) -> bool:
    with suppress(httpx.TransportError):
        return api.get(f"{site.url}/healthz").is_success
    return False
