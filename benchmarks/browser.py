"""What a participant's page costs in Chromium: the first load, and each step to the next item."""

import gzip
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Page, sync_playwright

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    # Fails every request to another host. Playwright's `route` could too, but it turns the cache off.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
QUIET_MS = 600  # lets a page finish its late requests, as it would while a person reads

# The page keeps the time itself, on a clock that survives a reload, so Playwright's round trips don't count.
NOW = "performance.timeOrigin + performance.now()"
WATCH_FRAMES = """(function frame() {
  const id = ITEM;
  if (id && id !== window.shown?.id) window.shown = {id, at: NOW};
  requestAnimationFrame(frame);
})()""".replace("NOW", NOW)
CLICK = "(selectors) => { const at = NOW; selectors.forEach((s) => document.querySelector(s).click()); return at }"


@dataclass(frozen=True)
class Controls:
    """How to work one tool's page. All but `item` are selectors to click."""

    item: str  # JavaScript: the id of the item on screen, if there is one
    entry: tuple[str, ...]
    first_answer: str
    last_answer: tuple[str, ...]


@dataclass
class Transfer:
    url: str
    started: float
    bytes: int = 0
    cached: bool = False

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname == "127.0.0.1"


@dataclass(frozen=True)
class Load:
    requests: int
    kilobytes: float


@dataclass(frozen=True)
class Visit:
    page: Load  # before any click
    first_item: Load
    gzipped_kilobytes: float  # the first item's bodies, as a compressing proxy would send them
    blocked: int
    step_requests: float
    step_ms: float


class Traffic:
    """The requests that reach the network, with their bytes on the wire, headers included."""

    def __init__(self, page: Page) -> None:
        self.transfers: list[Transfer] = []
        self._latest: dict[str, Transfer] = {}
        self._devtools = page.context.new_cdp_session(page)
        self._devtools.on("Network.requestWillBeSent", self._sent)
        self._devtools.on("Network.requestServedFromCache", lambda event: self._note(event, cached=True))
        self._devtools.on("Network.responseReceived", self._received)
        self._devtools.on("Network.loadingFinished", lambda event: self._note(event, bytes=event["encodedDataLength"]))
        self._devtools.send("Network.enable")

    def _sent(self, event: dict[str, Any]) -> None:
        if redirect := event.get("redirectResponse"):
            self._note(event, bytes=redirect["encodedDataLength"])
        if event["request"]["url"].startswith("http"):
            self.transfers.append(Transfer(event["request"]["url"], event["wallTime"] * 1000))
            self._latest[event["requestId"]] = self.transfers[-1]

    def _received(self, event: dict[str, Any]) -> None:
        if event["response"].get("fromDiskCache"):
            self._note(event, cached=True)

    def _note(self, event: dict[str, Any], **facts: Any) -> None:
        if transfer := self._latest.get(event["requestId"]):
            vars(transfer).update(facts)

    def between(self, start: float, end: float) -> Load:
        sent = [each for each in self.transfers if each.is_local and not each.cached and start <= each.started <= end]
        return Load(len(sent), sum(each.bytes for each in sent) / 1000)


@contextmanager
def _fresh_page() -> Iterator[Page]:
    chromium = shutil.which("chromium")
    if not chromium:
        raise SystemExit("This benchmark needs `chromium` on the PATH.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser:
        yield browser.new_page()


def _next_item(page: Page, previous: str | None) -> dict[str, Any]:
    shown = page.wait_for_function("(previous) => window.shown?.id != previous && window.shown", arg=previous)
    item = shown.json_value()
    page.wait_for_timeout(QUIET_MS)
    return item


def visit(url: str, controls: Controls, steps: int) -> Visit:
    with _fresh_page() as page:
        traffic = Traffic(page)
        responses: list[Any] = []
        page.on("response", lambda response: responses.append(response))
        page.add_init_script(WATCH_FRAMES.replace("ITEM", controls.item))
        page.goto(url)
        page.wait_for_timeout(QUIET_MS)
        loaded = page.evaluate(NOW)
        for selector in controls.entry:
            page.click(selector)
        item = _next_item(page, None)
        alone, whole = traffic.between(0, min(loaded, item["at"])), traffic.between(0, item["at"])
        needed = [each for each in responses if each.ok and each.request.timing["startTime"] <= item["at"]]
        gzipped = sum(len(gzip.compress(response.body())) for response in needed) / 1000

        requests, times = [], []
        for _ in range(steps):
            page.click(controls.first_answer)
            page.wait_for_timeout(QUIET_MS)
            start = page.evaluate(CLICK.replace("NOW", NOW), list(controls.last_answer))
            item = _next_item(page, item["id"])
            requests.append(traffic.between(start - 1, item["at"]).requests)  # the two clocks round differently
            times.append(item["at"] - start)
        blocked = sum(not transfer.is_local for transfer in traffic.transfers)
        return Visit(alone, whole, gzipped, blocked, median(requests), median(times))
