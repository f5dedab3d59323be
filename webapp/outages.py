"""A database that is away or full is no fault in the code: callers are told to try again."""

import logging
import math
import time
from typing import Any

from django.db import InterfaceError, OperationalError
from django.db.backends.signals import connection_created
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

logger = logging.getLogger(__name__)

DATABASE_OUTAGE = (OperationalError, InterfaceError)
TRY_AGAIN = "The site can't reach or write its database just now. Try again in a moment."

_last_outage = -math.inf


def log_outage(error: BaseException) -> None:
    global _last_outage
    _last_outage = time.monotonic()
    logger.error("The database or the disk failed: %s", str(error).strip().partition("\n")[0])


def seconds_since_outage() -> float:
    return time.monotonic() - _last_outage


def end_stalled_transactions() -> None:
    """A process that freezes, or loses its network, must not keep a campaign's lock from all the others."""

    def limit(connection: Any, **signal: Any) -> None:
        if connection.vendor == "postgresql":
            connection.cursor().execute("SET idle_in_transaction_session_timeout = '10s'")

    connection_created.connect(limit, weak=False)


def try_again(path: str) -> HttpResponse:
    later = {"Retry-After": "2"}
    if path.startswith("/api/"):
        return JsonResponse({"detail": TRY_AGAIN}, status=503, headers=later)
    return HttpResponse(TRY_AGAIN, "text/plain", status=503, headers=later)


class OutageMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, DATABASE_OUTAGE):
            return None
        log_outage(error)
        return try_again(request.path)
