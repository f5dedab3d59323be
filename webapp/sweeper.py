"""Repeats a piece of upkeep until the process stops."""

import logging
import threading
from collections.abc import Callable

from django.db import close_old_connections

from webapp.outages import DATABASE_OUTAGE, log_outage

logger = logging.getLogger(__name__)

_stopping = threading.Event()


def repeat(upkeep: Callable[[], object], seconds: float) -> None:
    def loop() -> None:
        while not _stopping.is_set():
            try:
                close_old_connections()
                upkeep()
            except DATABASE_OUTAGE as error:
                log_outage(error)
            except Exception:
                logger.exception("Upkeep failed, and will be tried again")
            _stopping.wait(seconds)

    threading.Thread(target=loop, name="sweeper", daemon=True).start()


def stop() -> None:
    _stopping.set()
