"""A worker that is back within a second of Redis."""

import logging
from typing import Any

from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown

logger = logging.getLogger(__name__)


class PromptConsumer(Consumer):
    def ensure_connected(self, conn: Any) -> Any:
        """Celery's own pauses between attempts grow to 30 seconds, and no setting shortens them."""
        conn.ensure_connection(_complain, interval_start=1, interval_step=0, callback=maybe_shutdown)
        return super().ensure_connected(conn)


def _complain(error: Exception, seconds: float) -> None:
    logger.error("Redis does not answer: %s", error)
