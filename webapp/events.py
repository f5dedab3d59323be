"""Tells a participant's sockets that their state changed. An event may be lost: the page also polls."""

import asyncio
import threading

from channels.layers import get_channel_layer

_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()


def group_of(participant_id: int) -> str:
    return f"participant.{participant_id}"


def publish_on(loop: asyncio.AbstractEventLoop) -> None:
    """The in-memory layer isn't thread-safe, so a server publishes on its own loop."""
    global _loop
    _loop = loop


def state_changed(participant_id: int) -> None:
    global _loop
    with _starting:
        if _loop is None:
            # One long-lived loop keeps a worker's connection to Redis open.
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="events", daemon=True).start()
    sending = get_channel_layer().group_send(group_of(participant_id), {"type": "state.changed"})
    asyncio.run_coroutine_threadsafe(sending, _loop)
