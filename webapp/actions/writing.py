"""The one way to open a transaction."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any, TypeVar

from django.db import connection, transaction
from django.db.models import QuerySet

from evaluation.records import InputError
from webapp import prepared
from webapp.models import Campaign

T = TypeVar("T")

_sqlite_writer = threading.RLock()


class ConflictError(InputError):
    """The request is well formed, but doesn't fit how things stand."""


@prepared.rows
def _lock(campaign: int) -> QuerySet[Campaign, Any]:
    return Campaign.objects.filter(pk=campaign).select_for_update(no_key=True).values_list("pk")


@contextmanager
def writing(campaign_id: int | None = None) -> Iterator[None]:
    """A short transaction that has the campaign to itself, on either database."""
    on_sqlite = connection.vendor == "sqlite"
    # SQLite makes a blocked writer sleep and retry, which starves some; a lock hands over at once.
    with _sqlite_writer if on_sqlite else nullcontext(), transaction.atomic():
        if campaign_id is not None and not on_sqlite:
            _lock(campaign_id)
        yield


def batches(things: Iterable[T], size: int = 200) -> Iterator[list[T]]:
    """Long work is written a batch at a time, so that participants' labels get in between."""
    remaining = iter(things)
    while batch := list(islice(remaining, size)):
        yield batch
