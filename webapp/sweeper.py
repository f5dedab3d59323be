"""Repeats a piece of upkeep for as long as the process lives."""

import logging
import threading
import time
from collections.abc import Callable

from django.db import close_old_connections

logger = logging.getLogger(__name__)


def repeat(upkeep: Callable[[], object], seconds: float) -> None:
    def loop() -> None:
        while True:
            try:
                close_old_connections()
                upkeep()
            except Exception:
                logger.exception("Upkeep failed, and will be tried again")
            time.sleep(seconds)

    threading.Thread(target=loop, name="sweeper", daemon=True).start()
