"""One HTTP request with a total deadline and a size limit, over connections that the whole process shares."""

import asyncio
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx2

from bots.interface import BotError

MAX_BYTES = 16 * 2**20
CONNECT_SECONDS = 5  # to one of a host's addresses, before the next is tried

_starting = threading.Lock()


@dataclass(frozen=True)
class Response:
    status: int
    headers: httpx2.Headers
    body: bytes


def post(
    url: str, body: dict[str, Any], headers: dict[str, str], seconds: float, addresses: Sequence[str] = ()
) -> Response:
    """With `addresses`, it connects to one of those, and does not look the host up."""
    try:
        with _starting:
            loop = _loop(os.getpid())
            client = _client(os.getpid(), httpx2.URL(url).host if addresses else None)
        request = client.build_request("POST", url, json=body, headers=headers)
        # httpx2 times each read alone, so a server that drips bytes never times out. Only a coroutine can be cancelled.
        return asyncio.run_coroutine_threadsafe(_send(client, request, seconds, addresses), loop).result()
    except TimeoutError:
        raise BotError(f"The server gave no whole answer within {seconds:g} seconds.", retry=True) from None
    except (httpx2.InvalidURL, UnicodeError):
        raise BotError("The bot's url is not a valid address.") from None
    except httpx2.ConnectError as error:
        raise BotError(f"Could not connect to the server: {error}", retry=True) from None
    except (httpx2.HTTPError, OSError) as error:
        # Only the type, since these messages can quote headers.
        raise BotError(f"The connection to the server broke ({type(error).__name__}).", retry=True) from None


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a fork does not inherit the loop's thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="bots-http", daemon=True).start()
    return loop


@cache
def _client(process: int, pinned_host: str | None) -> httpx2.AsyncClient:
    """A pinned host has its own, or two hosts at one address would share a connection and its certificate."""
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=32)
    return httpx2.AsyncClient(
        timeout=None,
        follow_redirects=False,
        limits=limits,
        # Naming a transport turns off the environment's proxies, which would look the host up themselves.
        transport=httpx2.AsyncHTTPTransport(limits=limits) if pinned_host else None,
        headers={"Accept-Encoding": "identity"},  # a small compressed body could unpack far past the limit
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # one bot must not send another's cookies
    )


async def _open(client: httpx2.AsyncClient, request: httpx2.Request, addresses: Sequence[str]) -> httpx2.Response:
    if addresses:
        request.extensions |= {"sni_hostname": request.url.raw_host.decode(), "timeout": {"connect": CONNECT_SECONDS}}
        for address in addresses[:-1]:
            request.url = request.url.copy_with(host=address)  # the Host header stays as it was
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await client.send(request, stream=True)
        request.url = request.url.copy_with(host=addresses[-1])
    return await client.send(request, stream=True)


async def _send(
    client: httpx2.AsyncClient, request: httpx2.Request, seconds: float, addresses: Sequence[str]
) -> Response:
    async with asyncio.timeout(seconds):
        response = await _open(client, request, addresses)
        try:
            body = bytearray()
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise BotError(f"The server's answer is larger than {MAX_BYTES // 2**20} MB.")
            return Response(response.status_code, response.headers, bytes(body))
        finally:
            await response.aclose()
