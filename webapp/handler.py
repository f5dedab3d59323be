"""Django's ASGI handler, with bounded threads and bounded request bodies."""

import asyncio
from contextlib import suppress
from io import SEEK_END, BytesIO
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.http import HttpRequest, HttpResponseBase, JsonResponse

from webapp import pool
from webapp.api.authentication import is_from_a_researcher
from webapp.outages import DATABASE_OUTAGE, log_outage, try_again


class RefusedError(Exception):
    def __init__(self, status: int, detail: str) -> None:
        self.response = JsonResponse({"detail": detail}, status=status)


class PooledHandler(ASGIHandler):
    """Runs the middleware and the view in one call on a reused thread.

    Django's own handler opens a thread and a database connection for each request, without bound.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            body = await self.read_body(_within_limit(scope, receive))
        except RequestAborted:
            pass
        except RefusedError as refusal:
            await self.send_response(refusal.response, send)
        except (OSError, *DATABASE_OUTAGE) as error:  # a large body is kept on disk, which may be full
            log_outage(error)
            await self.send_response(try_again(scope["path"]), send)
        else:
            with body:
                response = await self._response(scope, body)
            await (self._stream(response, receive, send) if response.streaming else self.send_response(response, send))

    async def _response(self, scope: Any, body: IO[bytes]) -> Any:
        request, refusal = self.create_request(scope, body)
        if request is None:
            return refusal
        request.META["CONTENT_LENGTH"] = str(body.seek(0, SEEK_END))  # or DRF takes a chunked body for an empty one
        body.seek(0)
        run = pool.for_participant if scope["path"].startswith(("/api/v1/work/", "/c/")) else pool.for_request
        try:
            return await run(self._respond, request)
        except DATABASE_OUTAGE as error:  # a commit that it shared with other calls
            log_outage(error)
            return try_again(scope["path"])

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        try:
            return self.get_response(request)
        finally:
            request.close()  # deletes its uploads

    async def _stream(self, response: HttpResponseBase, receive: Any, send: Any) -> None:
        """An export stops when its reader leaves."""
        sending, leaving = asyncio.create_task(self.send_response(response, send)), asyncio.create_task(receive())
        await asyncio.wait([sending, leaving], return_when=asyncio.FIRST_COMPLETED)
        leaving.cancel()
        sending.cancel()
        with suppress(asyncio.CancelledError):
            await sending


def _within_limit(scope: Any, receive: Any) -> Any:
    announced = int(dict(scope["headers"]).get(b"content-length", 0))
    limit, received = settings.MAX_BODY_BYTES, 0

    async def check(size: int) -> None:
        nonlocal limit
        if settings.MAX_BODY_BYTES == limit < size and scope["path"].startswith("/api/v1/campaigns/"):
            if not await pool.for_request(is_from_a_researcher, ASGIRequest(scope, BytesIO())):
                raise RefusedError(401, "Only a researcher can upload. Sign in, or send a valid token.")
            limit = settings.MAX_UPLOAD_BYTES
        if size > limit:
            stated = f"{limit // 2**20} MB" if limit > 2**20 else f"{limit // 2**10} KB"
            raise RefusedError(413, f"The request is over the limit of {stated}.")

    async def counted() -> Any:
        nonlocal received
        await check(announced)
        message = await receive()
        received += len(message.get("body", b""))
        await check(received)
        return message

    return counted
