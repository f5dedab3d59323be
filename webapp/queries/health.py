"""Whether the site can do its work."""

import shutil
from functools import cache
from pathlib import Path

from django.conf import settings
from django.db import connection
from redis import Redis, RedisError

from webapp.models import Campaign
from webapp.outages import DATABASE_OUTAGE

LEAST_FREE_BYTES = 2**20


@cache
def shared_redis() -> Redis:
    return Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2)


def faults() -> list[str]:
    found = []
    try:
        Campaign.objects.exists()
    except DATABASE_OUTAGE:
        found.append("The database does not answer.")
    folder = Path(connection.settings_dict["NAME"]).parent if connection.vendor == "sqlite" else settings.HOME
    if shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
        found.append("The disk is full.")
    if settings.REDIS_URL:
        try:
            shared_redis().ping()
        except RedisError:
            found.append("Redis does not answer.")
    return found
