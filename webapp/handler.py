"""Django's ASGI handler, with bounded threads and bounded request bodies."""

from typing import Any

from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase, JsonResponse

from webapp import pool


class TooLargeError(Exception):
    pass


class PooledHandler(ASGIHandler):
    """Runs the middleware and the view in one call on a reused thread.

    Django's own handler opens a thread and a database connection for each request, without bound.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def run_get_response(self, request: HttpRequest) -> HttpResponseBase:
        return await pool.for_request(self.get_response, request)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        takes_uploads = scope["path"].startswith("/api/v1/campaigns/")
        limit = settings.MAX_UPLOAD_BYTES if takes_uploads else settings.MAX_BODY_BYTES
        announced = int(dict(scope["headers"]).get(b"content-length", 0))
        received = 0

        async def receive_within_limit() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if max(announced, received) > limit:
                raise TooLargeError
            return message

        try:
            await self.handle(scope, receive_within_limit, send)
        except TooLargeError:
            refusal = JsonResponse({"detail": f"The request is over the limit of {limit // 1024:,} KB."}, status=413)
            await self.send_response(refusal, send)
