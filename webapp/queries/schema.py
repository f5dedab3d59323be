"""What the database looks like after some of the migrations."""

from collections.abc import Collection

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from webapp.backup_file import Migration, Table


def applied_migrations() -> set[Migration]:
    return set(MigrationRecorder(connection).applied_migrations())


def known_migrations() -> set[Migration]:
    return set(MigrationLoader(None).graph.nodes)


def models_after(migrations: Collection[Migration]) -> list[type[Model]]:
    apps = MigrationLoader(None).project_state(sorted(migrations)).apps
    return sorted(apps.get_models(include_auto_created=True), key=lambda model: model._meta.db_table)


def table_of(model: type[Model]) -> Table:
    """Its primary key is the first column."""
    fields = sorted(model._meta.local_concrete_fields, key=lambda field: (not field.primary_key, field.column))
    return Table(model._meta.db_table, [str(field.column) for field in fields])


def quoted(*names: str) -> str:
    return ", ".join(map(connection.ops.quote_name, names))
