"""One moment of the whole database, taken while people work."""

import sqlite3
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.db import connection
from django.utils import timezone

from evaluation.records import InputError
from webapp.actions.writing import writing
from webapp.backup_file import Header, Migration, Source, packed
from webapp.keys import key_fingerprint
from webapp.queries.schema import known_migrations, models_after, quoted, table_of

NewCursor = Callable[[], Any]


def backup() -> Generator[bytes, None, None]:
    """The database as it stands, which may be behind this release's migrations."""
    with _sqlite_copy() if connection.vendor == "sqlite" else _postgres_snapshot() as new_cursor:
        with closing(new_cursor()) as cursor:
            cursor.execute("SELECT app, name FROM django_migrations ORDER BY id")
            migrations = cursor.fetchall()
        if not known_migrations().issuperset(migrations):
            raise InputError("A newer release of Turnmark has used this database. Back it up with that release.")
        header = Header(made_at=timezone.now(), key_fingerprint=key_fingerprint(), migrations=migrations)
        with closing(_tables(new_cursor, migrations)) as tables:
            yield from packed(header, tables)


def _tables(new_cursor: NewCursor, migrations: list[Migration]) -> Generator[Source, None, None]:
    for table in map(table_of, models_after(migrations)):
        with closing(new_cursor()) as cursor:
            cursor.execute(f"SELECT {quoted(*table.columns)} FROM {quoted(table.name)} ORDER BY 1")
            yield table, cursor.fetchmany


@contextmanager
def _sqlite_copy() -> Iterator[NewCursor]:
    """A reader keeps writers out, so the pages are copied at once, and the slow reading is done on the copy."""
    connection.ensure_connection()
    # With no name it is a private temporary file, which is never synced and which not even a kill leaves behind.
    with closing(sqlite3.connect("")) as copy:
        try:
            connection.connection.backup(copy)
        except sqlite3.Error as error:
            raise InputError(f"The database could not be copied to the temporary folder (TMPDIR): {error}.") from None
        with connection.wrap_database_errors:
            yield copy.cursor


@contextmanager
def _postgres_snapshot() -> Iterator[NewCursor]:
    with writing():
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield connection.chunked_cursor
