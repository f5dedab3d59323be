"""One participant of each tool. Both use the same client: a connection of their own, kept open as a browser's is."""

import asyncio
import itertools
import re
from collections.abc import Iterable
from typing import Any

import aiohttp
import orjson

from benchmarks.potato_site import QUESTIONS

PREFIX = "live-"  # tells this crowd from participants who were stored beforehand
PATIENCE_SECONDS = 120
POTATO_ITEM = re.compile(rb'id="instance_id" name="instance_id" type="hidden" value="(i\d+)"')

State = dict[str, Any]
Receipt = tuple[str, str]  # who was told that their label on which item is saved

_numbers = itertools.count()


class Person:
    def __init__(self, url: str) -> None:
        self.url = url
        self.name = f"{PREFIX}{next(_numbers)}"
        self.session = aiohttp.ClientSession(
            url,
            connector=aiohttp.TCPConnector(keepalive_timeout=60),
            cookie_jar=aiohttp.CookieJar(unsafe=True),  # or it refuses cookies from an IP address
            timeout=aiohttp.ClientTimeout(total=PATIENCE_SECONDS),
            raise_for_status=True,
        )

    async def call(self, path: str, body: Any = None) -> bytes:
        data = None if body is None else aiohttp.BytesPayload(orjson.dumps(body), content_type="application/json")
        async with self.session.request("GET" if body is None else "POST", path, data=data) as response:
            return await response.read()

    @property
    def item(self) -> str | None:
        """What they are asked to label."""
        raise NotImplementedError

    async def join(self) -> None:
        raise NotImplementedError

    async def label(self) -> Receipt:
        """Save a label, and get what comes next."""
        raise NotImplementedError


class PotatoPerson(Person):
    """An item costs the two requests that it needs, not the fifteen that Potato's page makes."""

    page = b""

    @property
    def item(self) -> str | None:
        found = POTATO_ITEM.search(self.page)
        return found[1].decode() if found else None

    async def join(self) -> None:
        self.page = await self.call(f"/?participant={self.name}")

    async def label(self) -> Receipt:
        item = str(self.item)
        answers = {f"{question}:yes": "yes" for question in QUESTIONS}
        await self.call("/updateinstance", {"instance_id": item, "annotations": answers})
        self.page = await self.call("/annotate", {"action": "next_instance", "instance_id": item})
        return self.name, item


class TurnmarkPerson(Person):
    def __init__(self, url: str, campaign: str) -> None:
        super().__init__(url)
        self.campaign = campaign
        self.token = ""
        self.state: State = {}

    async def _work(self, path: str, body: Any = None) -> State:
        return orjson.loads(await self.call(f"/api/v1/work/{path}/", body))

    @property
    def item(self) -> str | None:
        if self.state.get("as_bot"):
            return str(self.state["turns"][-1]["id"])
        return str(self.state["ask"]) if self.state["step"] in ("label", "compare") else None

    async def join(self) -> None:
        joined = await self._work("join", {"campaign": self.campaign, "participant": self.name, "consent": True})
        self.token, self.state = joined["token"], joined["state"]
        self.session.headers["Authorization"] = f"Bearer {self.token}"

    async def label(self) -> Receipt:
        turn = str(self.item)
        if self.state["step"] == "write":
            await self.write()
        else:
            answers = {"better": "left"} if self.state["step"] == "compare" else dict.fromkeys(QUESTIONS, True)
            self.state = await self._work("labels", {"turn": int(turn), "answers": answers})
        return self.name, turn

    async def write(self) -> str:
        """Sends a message that nobody else will send, and returns it."""
        text = f"I am {self.name}, and this is turn {len(self.state['turns'])}. What do you like to do at the weekend?"
        self.state = await self._work("messages", {"after": self.state["turns"][-1]["id"], "text": text})
        return text

    async def poll(self) -> State:
        return await self._work("state")

    async def open_socket(self) -> aiohttp.ClientWebSocketResponse:
        socket = await self.session.ws_connect("/ws/work/", origin=self.url)
        await socket.send_json({"token": self.token})
        return socket


async def send_home(people: Iterable[Person]) -> None:
    await asyncio.gather(*(person.session.close() for person in people))
