"""One HTTP request with a total deadline and a size limit, over connections that the whole process shares."""

import asyncio
import os
import threading
from dataclasses import dataclass
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx

from bots.interface import BotError

MAX_BYTES = 16 * 2**20

_starting = threading.Lock()


@dataclass(frozen=True)
class Response:
    status: int
    headers: httpx.Headers
    body: bytes


def post(url: str, body: dict[str, Any], headers: dict[str, str], seconds: float) -> Response:
    # httpx times each read alone, so a server that drips bytes never times out. Only a coroutine can be cancelled.
    with _starting:
        loop, client = _shared(os.getpid())
    try:
        request = client.build_request("POST", url, json=body, headers=headers)
        return asyncio.run_coroutine_threadsafe(_send(client, request, seconds), loop).result()
    except TimeoutError:
        raise BotError(f"The server gave no whole answer within {seconds:g} seconds.", retry=True) from None
    except (httpx.InvalidURL, UnicodeError):
        raise BotError("The bot's url is not a valid address.") from None
    except httpx.ConnectError as error:
        raise BotError(f"Could not connect to the server: {error}", retry=True) from None
    except (httpx.HTTPError, OSError) as error:
        # Only the type, since these messages can quote headers.
        raise BotError(f"The connection to the server broke ({type(error).__name__}).", retry=True) from None


@cache
def _shared(process: int) -> tuple[asyncio.AbstractEventLoop, httpx.AsyncClient]:
    """One for each process, since a fork does not inherit the loop's thread."""
    client = httpx.AsyncClient(
        timeout=None,
        follow_redirects=False,
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=128),
        headers={"Accept-Encoding": "identity"},  # a small compressed body could unpack far past the limit
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # one bot must not send another's cookies
    )
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="bots-http", daemon=True).start()
    return loop, client


async def _send(client: httpx.AsyncClient, request: httpx.Request, seconds: float) -> Response:
    async with asyncio.timeout(seconds):
        response = await client.send(request, stream=True)
        try:
            body = bytearray()
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise BotError(f"The server's answer is larger than {MAX_BYTES // 2**20} MB.")
            return Response(response.status_code, response.headers, bytes(body))
        finally:
            await response.aclose()
