"""Inserting millions of rows, which `bulk_create` would take minutes over. Runs with a site's settings."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models import JSONField, Model

BATCH = 50_000
NULL = r"\N"


@contextmanager
def loading() -> Iterator[CursorWrapper]:
    """One transaction with no checks of foreign keys, after which the database is as it would be at rest."""
    is_postgres = connection.vendor == "postgresql"
    with connection.cursor() as cursor, connection.constraint_checks_disabled():
        cursor.execute("SET session_replication_role = replica" if is_postgres else "PRAGMA cache_size = -1000000")
        with transaction.atomic():
            yield cursor
        for statement in connection.ops.sequence_reset_sql(no_style(), apps.get_models()):
            cursor.execute(statement)
    settle()


def settle() -> None:
    """PostgreSQL would do this by itself after a large write, in the middle of a timed run."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
            cursor.execute("CHECKPOINT")


def insert(cursor: CursorWrapper, like: Model, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row gives the named fields, as the database takes them. The others are as in `like`."""
    varying = [like._meta.get_field(name) for name in names]
    fixed = [field for field in like._meta.concrete_fields if field not in varying and not field.primary_key]
    constants = [_stored(field, getattr(like, field.attname)) for field in fixed]
    columns = ", ".join(connection.ops.quote_name(field.column) for field in (*varying, *fixed))
    target = f"{like._meta.db_table} ({columns})"
    whole = ((*row, *constants) for row in rows)
    while batch := list(islice(whole, BATCH)):
        if connection.vendor == "postgresql":
            text = io.StringIO()
            csv.writer(text).writerows([NULL if value is None else value for value in row] for row in batch)
            text.seek(0)
            cursor.copy_expert(f"COPY {target} FROM STDIN (FORMAT csv, NULL '{NULL}')", text)
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(batch[0]))})", batch)


def _stored(field: Any, value: Any) -> Any:
    if isinstance(field, JSONField) and value is not None:
        return json.dumps(value)
    return field.get_db_prep_save(value, connection)
