"""Whose turn it is on the processor. One model pass runs at a time, and replies that people wait for go first."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_in_background = ContextVar("in_background", default=False)
_changed = threading.Condition()
_queue: dict[int, bool] = {}  # the threads that want a turn, oldest first, and whether each is in the background
_owner: int | None = None
_live_replies = 0


@contextmanager
def background() -> Iterator[None]:
    """Local models' work inside this block pauses whenever any other thread is waiting for a local reply."""
    token = _in_background.set(True)
    try:
        yield
    finally:
        _in_background.reset(token)
        dismiss_team()


def is_live() -> bool:
    return not _in_background.get()


def count_live_replies(count: int) -> None:
    global _live_replies
    with _changed:
        _live_replies = count
        _changed.notify_all()


@contextmanager
def turn() -> Iterator[None]:
    """Hold it for one pass. Two at once would fight over the cores, and some layers keep state as they run."""
    global _owner
    me = threading.get_ident()
    if _owner == me:
        yield
        return
    try:
        with _changed:
            _queue[me] = not is_live()
            while _owner is not None or _next() != me:
                dismiss_team()
                _changed.wait()
            _owner = me
        yield
    finally:
        with _changed:
            del _queue[me]
            _owner = None if _owner == me else _owner
            _changed.notify_all()


def dismiss_team() -> None:
    """End this thread's OpenMP workers, which torch starts again when it needs them.

    Each thread that has run torch keeps a team. Once they outnumber the cores, GNU OpenMP makes all of them sleep
    between operations, which slows a small model by a third.
    """
    if sys.platform == "linux" and (pause := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None)):
        pause(1)  # a soft pause


def _next() -> int | None:
    return next((thread for thread, patient in _queue.items() if not (patient and _live_replies)), None)
