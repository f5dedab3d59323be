"""What every command shares: the database is made ready first, and bad input is a message, not a traceback."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from bots import BotError
from evaluation.records import InputError
from webapp.actions.accounts import researcher_named
from webapp.keys import key_of
from webapp.models import Campaign
from webapp.queries.campaigns import listed

MIGRATION_LOCK = key_of("turnmark migrations")
DJANGO_OPTIONS = {
    "--settings",
    "--pythonpath",
    "--no-color",
    "--force-color",
    "--verbosity",
    "--traceback",
    "--version",
}


@contextmanager
def _alone() -> Iterator[None]:
    """Processes that start together, perhaps on several machines, must not all migrate."""
    if connection.vendor == "sqlite":
        with FileLock(settings.HOME / "setup.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        yield  # a failure ends the process, and the lock with it
        cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])


def prepare_database() -> None:
    with _alone():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def campaign_called(slug: str) -> Campaign:
    if campaign := listed().filter(slug=slug).first():
        return campaign
    known = ", ".join(listed().order_by("slug").values_list("slug", flat=True)[:20]) or "none"
    raise InputError(f"There is no campaign called {slug} in {settings.HOME}. Campaigns there: {known}.")


def add_owner_option(parser: ArgumentParser) -> None:
    parser.add_argument("--owner", metavar="NAME", help="The researcher who owns it. Default: the only one.")


class TurnmarkCommand(BaseCommand):
    prepares_database = True
    requires_system_checks = []
    suppressed_base_arguments = DJANGO_OPTIONS

    def execute(self, *args: Any, **options: Any) -> None:
        try:
            if self.prepares_database:
                prepare_database()
            super().execute(*args, **options)
            sys.stdout.flush()
        except BrokenPipeError:
            os._exit(1)  # the reader has left, as `head` does; a normal exit would try to flush again
        except (InputError, BotError, OSError) as error:
            raise CommandError(error) from error
        except DatabaseError as error:
            raise CommandError(f"The database refused: {error}") from error

    def researcher(self, name: str | None) -> User:
        """Says so when it makes an account, since a slip in a name does that too."""
        known = set(User.objects.values_list("username", flat=True))
        researcher = researcher_named(name)
        if researcher.username not in known:
            others = f" The others are: {', '.join(sorted(known)[:10])}." if known else ""
            self.note(f"Made a new researcher, {researcher.username}.{others}")
        return researcher

    def note(self, message: str) -> None:
        self.stderr.write(message, style_func=str)
