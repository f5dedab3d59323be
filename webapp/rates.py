"""How often one caller may do something. Each web process counts for itself, so nothing else has to be up."""

import logging
import math
import time
from dataclasses import dataclass

from django.conf import settings
from django.core.cache import cache

from evaluation.records import InputError
from webapp.keys import key_of

logger = logging.getLogger(__name__)


class TooOftenError(InputError):
    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(f"{message} Try again in {seconds} seconds.")
        self.seconds = seconds


@dataclass(frozen=True)
class Rate:
    a_minute: int
    what: str

    def count(self, caller: object) -> None:
        """A caller's minute starts at their first call."""
        key, now = key_of(self.what, caller), time.monotonic()
        cache.add(f"{key}.calls", 0, timeout=120)
        if cache.add(f"{key}.start", now, timeout=60):
            cache.set(f"{key}.calls", 0, timeout=120)
        if cache.incr(f"{key}.calls") > self.a_minute:
            limit = f"The limit is {self.a_minute:,} {self.what} a minute."
            logger.warning("A call was refused. %s", limit)
            raise TooOftenError(limit, max(1, math.ceil(cache.get(f"{key}.start", now) + 60 - now)))


JOINS = Rate(settings.JOINS_A_MINUTE, "joins from one address")
MESSAGES = Rate(120, "messages from one participant")
PASSWORDS = Rate(30, "tries at one researcher's password")  # the lock-out is by address, and some have many
SIGN_INS = Rate(60, "sign-ins from one address")  # each takes a third of a second to check
