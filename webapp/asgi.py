"""The ASGI application: pages and API, static files, the participant's socket, and background upkeep."""

import asyncio
import os
from pathlib import Path
from typing import Any

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
django.setup()

import drf_spectacular_sidecar  # noqa: E402
from channels.routing import ProtocolTypeRouter  # noqa: E402
from django.conf import settings  # noqa: E402
from servestatic import ServeStaticASGI  # noqa: E402

from webapp import embedded, events, logs, outages, sweeper  # noqa: E402
from webapp.actions.expiring import free_expired_holds  # noqa: E402
from webapp.actions.hidden import purge_overdue  # noqa: E402
from webapp.actions.outcomes import end_hopeless_waits  # noqa: E402
from webapp.actions.stopping import stop_where_due  # noqa: E402
from webapp.actions.workers import announce_key, forget_the_dead  # noqa: E402
from webapp.consumers import StateConsumer  # noqa: E402
from webapp.handler import PooledHandler  # noqa: E402
from webapp.proxy import behind_proxy  # noqa: E402


def _tidy() -> None:
    purge_overdue()
    forget_the_dead()


async def lifespan(scope: Any, receive: Any, send: Any) -> None:
    await receive()
    logs.tell_of_events()
    outages.end_stalled_transactions()
    events.publish_on(asyncio.get_running_loop())
    sweeper.repeat(free_expired_holds, seconds=1)
    sweeper.repeat(stop_where_due, seconds=1)
    sweeper.repeat(end_hopeless_waits, seconds=5)
    sweeper.repeat(announce_key, seconds=5)
    sweeper.repeat(_tidy, seconds=60)
    await asyncio.to_thread(embedded.start_worker)
    await send({"type": "lifespan.startup.complete"})
    await receive()
    sweeper.stop()
    await asyncio.to_thread(embedded.stop_worker)
    await send({"type": "lifespan.shutdown.complete"})


site = ServeStaticASGI(behind_proxy(PooledHandler()), settings.STATIC_FOLDER, settings.STATIC_URL)
site.add_files(Path(drf_spectacular_sidecar.__file__).parent / "static", settings.STATIC_URL)

application = ProtocolTypeRouter({"http": site, "websocket": StateConsumer.as_asgi(), "lifespan": lifespan})
