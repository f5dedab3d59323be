import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management import CommandParser

from evaluation.records import InputError
from webapp.actions.backing_up import backup
from webapp.backup_file import is_backup
from webapp.management.base import TurnmarkCommand, prepare_database
from webapp.management.output import write_whole
from webapp.queries.schema import applied_migrations


def _require_replaceable(path: Path) -> None:
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as stream:
            if not is_backup(stream):
                raise InputError(f"{path} exists and is not a backup, so it is left alone. Choose another name.")


class Command(TurnmarkCommand):
    help = "Writes the whole database to one file, while the site runs."
    prepares_database = False  # a backup comes before an upgrade

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="Such as turnmark.backup, or - for standard output.")

    def handle(self, *, file: str, **options: Any) -> None:
        if not applied_migrations():
            prepare_database()
        with closing(backup()) as chunks:
            if file != "-":
                _require_replaceable(Path(file))
                write_whole(Path(file), chunks, mode=0o600)
            elif sys.stdout.isatty():
                raise InputError("A backup can't go to a terminal. Redirect it, and give `docker compose exec` its -T.")
            else:
                sys.stdout.buffer.writelines(chunks)
                sys.stdout.flush()
        self.note("Backed up. The secret key is not in the backup: keep a copy of it elsewhere.")
        if not User.objects.exists():
            self.note("This database has no researchers. Are TURNMARK_HOME and DATABASE_URL those of the site?")
