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

from webapp import embedded, events, sweeper  # noqa: E402
from webapp.actions.hidden import purge_overdue  # noqa: E402
from webapp.actions.holds import free_expired_holds  # noqa: E402
from webapp.consumers import StateConsumer  # noqa: E402
from webapp.handler import PooledHandler  # noqa: E402


async def lifespan(scope: Any, receive: Any, send: Any) -> None:
    await receive()
    events.publish_on(asyncio.get_running_loop())
    sweeper.repeat(free_expired_holds, seconds=1)
    sweeper.repeat(purge_overdue, seconds=60)
    await asyncio.to_thread(embedded.start_worker)
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await asyncio.to_thread(embedded.stop_worker)
    await send({"type": "lifespan.shutdown.complete"})


site = ServeStaticASGI(PooledHandler(), settings.STATIC_FOLDER, settings.STATIC_URL)
site.add_files(Path(drf_spectacular_sidecar.__file__).parent / "static", settings.STATIC_URL)

application = ProtocolTypeRouter({"http": site, "websocket": StateConsumer.as_asgi(), "lifespan": lifespan})
