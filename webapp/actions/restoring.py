"""Loading a backup into an empty database, in one transaction."""

import csv
import io
import time
from collections.abc import Iterable
from typing import IO

from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from evaluation.records import InputError
from webapp import backup_file
from webapp.actions.payments import distrust_bonuses
from webapp.actions.writing import writing
from webapp.backup_file import Header, Migration, Rows, Table
from webapp.keys import key_fingerprint
from webapp.models import Bot, Campaign, Judge, Worker
from webapp.models.payments import ProlificStudy
from webapp.queries.schema import applied_migrations, known_migrations, models_after, quoted, table_of

OTHER_KEY = (
    "The backup was made under another secret key. Copy secret.key from the old data folder into this one, or set "
    "TURNMARK_SECRET_KEY to the old key, and restart the site and its workers. If that key is lost, see "
    "--without-bot-keys in `turnmark restore --help`."
)
LOCK_SECONDS = 60


def restore(stream: IO[bytes], *, without_bot_keys: bool) -> Header:
    """The stream is checked to its end before the database is touched."""
    header = backup_file.checked_header(stream)
    migrations = set(header.migrations)
    if not migrations <= known_migrations():
        raise InputError(backup_file.NEWER)
    if not applied_migrations() <= known_migrations():
        raise InputError("A newer release of Turnmark has used this database. Restore with that release.")
    _require_empty()
    if header.key_fingerprint != key_fingerprint() and not without_bot_keys:
        raise InputError(OTHER_KEY)
    # SQLite can't switch its checks off inside a transaction, which its migrations would try to do.
    with connection.constraint_checks_disabled(), writing():
        tables = [model._meta.db_table for model in models_after(applied_migrations())]
        _lock(tables)
        _require_empty()
        _start_again(tables, migrations)
        _load(backup_file.contents(stream), migrations)
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        Worker.objects.all().delete()  # those were the old site's, and this one's write their rows again
        distrust_bonuses()
        if without_bot_keys:
            Bot.objects.update(sealed_key="")
            Judge.objects.update(sealed_key="")
            ProlificStudy.objects.update(sealed_token="")
    return header


def _require_empty() -> None:
    researchers, campaigns = User.objects.count(), Campaign.objects.count()
    if researchers or campaigns:
        raise InputError(
            f"This database is in use (researchers: {researchers}, campaigns: {campaigns}), and a restore replaces "
            "nothing. Point TURNMARK_HOME at a new folder, or DATABASE_URL at an empty database."
        )


def _lock(tables: list[str]) -> None:
    """All at once or not at all, since to wait while holding some could deadlock with a running site."""
    deadline = time.monotonic() + LOCK_SECONDS
    while connection.vendor == "postgresql":
        try:
            with transaction.atomic():
                _run([f"LOCK TABLE {quoted(*tables)} NOWAIT"])
            return
        except OperationalError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _start_again(tables: list[str], migrations: set[Migration]) -> None:
    """Leave the tables as those migrations make them. Even a site that nobody has used has some rows."""
    if migrations == applied_migrations():
        _run(connection.ops.sql_flush(no_style(), tables))
        return
    # Dropped, because a migration need not be reversible.
    _run(connection.SchemaEditorClass.sql_delete_table % {"table": quoted(table)} for table in tables)
    _run(["DELETE FROM django_migrations"])
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    executor.migrate([], plan=[step for step in plan if (step[0].app_label, step[0].name) in migrations])
    _run(connection.ops.sql_flush(no_style(), [model._meta.db_table for model in models_after(migrations)]))


def _load(contents: Iterable[Table | Rows], migrations: set[Migration]) -> None:
    models = models_after(migrations)
    expected = map(table_of, models)
    mismatch = InputError("The backup's tables are not those of its release. Restore it with the code that made it.")
    table = None
    if connection.vendor == "postgresql":  # a migration leaves the foreign keys that it added immediate
        _run(["SET CONSTRAINTS ALL DEFERRED"])
    for part in contents:
        if isinstance(part, Table):
            table = part
            if table != next(expected, None):
                raise mismatch
        elif table is None:
            raise mismatch
        else:
            _insert(table, part)
    if next(expected, None):
        raise mismatch
    connection.check_constraints()
    _run(connection.ops.sequence_reset_sql(no_style(), models))
    if connection.vendor == "postgresql":  # until then it plans for empty tables
        _run([f"ANALYZE {quoted(*(model._meta.db_table for model in models))}"])


def _insert(table: Table, rows: Rows) -> None:
    target = f"{quoted(table.name)} ({quoted(*table.columns)})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(table.columns))})", rows)
        else:
            lines = io.StringIO()
            csv.writer(lines, quoting=csv.QUOTE_NOTNULL).writerows(rows)  # quotes tell an empty text from a null
            cursor.copy_expert(f"COPY {target} FROM STDIN (FORMAT csv)", io.BytesIO(lines.getvalue().encode()))


def _run(statements: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
