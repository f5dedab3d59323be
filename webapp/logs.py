"""What keeps the log short, and free of secrets and participants' ids."""

import logging
import re
import time

QUIET_SECONDS = 10
PRIVATE = [
    re.compile(r"(/sign-in/\d+/)[^/\s]+"),
    re.compile(r"(://[^/\s:@]*:)[^/\s]+(?=@)"),  # the password in an address
    re.compile(r"^(DETAIL:|CONTEXT:|LINE \d+:).*", re.MULTILINE),  # where PostgreSQL quotes a row
]


class Discreet(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        for pattern in PRIVATE:
            text = pattern.sub(r"\1[hidden]", text)
        return text


class WithoutRepeats(logging.Filter):
    """An outage fails every call in the same way, and that many lines could themselves fill a disk."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()
        self.since = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if time.monotonic() - self.since > QUIET_SECONDS:
            self.seen, self.since = set(), time.monotonic()
        message = record.getMessage()
        is_new = message not in self.seen
        self.seen.add(message)
        return is_new


def tell_of_events() -> None:
    """Servers and workers also log what goes well. A command prints only its results."""
    logging.getLogger("webapp").setLevel(logging.INFO)
