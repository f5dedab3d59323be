"""People who label and chat, a thread each. A seed settles their choices, though not their timing."""

import itertools
import random
import threading
import time
from collections.abc import Iterable
from typing import Any, Self

import httpx

from benchmarks.faults.ledger import Ledger, Wait
from benchmarks.faults.page import ClosedError, Page, State

STATIC, CHAT = "static", "chat"  # the campaigns' slugs
THINK_SECONDS = 0.7
LEAVE = 0.03  # the chance, at each step, of leaving for good
RESEND = 0.1  # the chance of sending a step twice, as a reload does


class Person:
    def __init__(self, page: Page, campaign: str, chance: random.Random) -> None:
        self.page, self.ledger, self.campaign, self.chance = page, page.ledger, campaign, chance

    def take_part(self) -> None:
        secret = self.chance.randbytes(16).hex()
        body = {"campaign": self.campaign, "participant": self.page.person, "secret": secret, "consent": True}
        joined = self.page.call("join", body).raise_for_status().json()
        self.page.token, state = joined["token"], joined["state"]
        self.ledger.secrets += [self.page.person, secret, self.page.token]
        while True:
            turns = tuple(
                ("user" if each["speaker"] == "user" else "assistant", each["text"]) for each in state["turns"]
            )
            self.ledger.seen.append((self.page.person, turns, time.monotonic()))
            match state["step"]:
                case "wait" | "label" if self.chance.random() < LEAVE:
                    return
                case "wait":
                    state, _ = self.page.watch(state)
                case "label":
                    state = self._label(state)
                case "write" if state["can_finish"] and self.chance.random() < 0.3:
                    state = self._send("finish", {})
                case "write":
                    state = self._write(state, stay=self.chance.random() >= LEAVE)
                    if state["step"] == "wait":
                        return
                case _:
                    if state.get("ending") != "finished":
                        self.ledger.sent_away.append(state["message"])
                    return

    def _think(self) -> None:
        self.page.sleep(THINK_SECONDS * self.chance.uniform(0.5, 1.5))

    def _label(self, state: State) -> State:
        self._think()
        sensible = self.chance.random() < 0.7
        answers = {"sensible": sensible, "specific": sensible and self.chance.random() < 0.5}
        return self._send("labels", {"turn": state["ask"], "answers": answers}, state["turns"][-1]["text"])

    def _write(self, state: State, stay: bool) -> State:
        if len(state["turns"]) > 1:
            self._think()
        text = self.chance.randbytes(400).hex(" ", 4)  # long, so that a full disk is soon felt
        wait = Wait(time.monotonic())
        if stay:
            self.ledger.waits.append(wait)
        state = self._send("messages", {"after": state["turns"][-1]["id"], "text": text}, text)
        if stay:
            state, wait.pushed = self.page.watch(state)
            wait.ended = time.monotonic()
        return state

    def _send(self, path: str, body: dict[str, Any], text: str = "") -> State:
        response = self.page.call(path, body, text)
        if self.chance.random() < RESEND:
            response = self.page.call(path, body, text)
        if response.status_code == 409 and self.campaign == STATIC:  # their hold ran out, and another took the item
            response = self.page.call("state")
        return response.raise_for_status().json()


class Crowd:
    def __init__(self, url: str, seed: int) -> None:
        self.url, self.seed, self.ledger = url, seed, Ledger()
        self.closing = threading.Event()
        self.threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.disperse()

    def disperse(self) -> None:
        self.closing.set()
        for thread in self.threads:
            thread.join()

    def add(self, campaign: str, replaced: bool = True) -> None:
        """One more person and, if they are to be replaced, another whenever the last has gone."""
        arguments = (campaign, len(self.threads), itertools.count() if replaced else [0])
        self.threads.append(threading.Thread(target=self._fill_seat, args=arguments, daemon=True))
        self.threads[-1].start()

    def _fill_seat(self, campaign: str, seat: int, turns: Iterable[int]) -> None:
        # verify=False only spares loading certificates: the site is plain HTTP on loopback.
        with httpx.Client(base_url=self.url, trust_env=False, verify=False) as http:
            for turn in turns:
                chance = random.Random(f"{self.seed} {seat} {turn}")
                page = Page(http, self.ledger, f"id-{chance.randbytes(8).hex()}", self.closing)
                try:
                    Person(page, campaign, chance).take_part()
                except ClosedError:
                    return
                except httpx.HTTPStatusError as error:
                    self.ledger.sent_away.append(f"{error.request.url.path} was refused: {error.response.text}")
                except Exception as error:  # a seat that emptied unnoticed would make the run easier
                    self.ledger.sent_away.append(f"The page broke: {error!r}")
                if self.closing.wait(THINK_SECONDS):
                    return
