import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from django.core.management import CommandParser

from evaluation.records import InputError
from webapp.actions.restoring import restore
from webapp.management.base import TurnmarkCommand
from webapp.models import Label
from webapp.models.payments import ProlificStudy
from webapp.queries.campaigns import listed


@contextmanager
def _rereadable(file: str) -> Iterator[IO[bytes]]:
    with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
        if stream.isatty():
            raise InputError("A backup can't come from a terminal. Redirect it, and give `docker compose exec` its -T.")
        if stream.seekable():
            yield stream
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            yield copy


class Command(TurnmarkCommand):
    help = "Loads a backup into an empty database, of either kind."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="What `backup` wrote, or - for standard input.")
        parser.add_argument(
            "--without-bot-keys",
            action="store_true",
            help="Go on although the backup's secret key is lost. Bots' API keys and Prolific tokens must then be "
            "entered again. Researchers are signed out, participants' tokens end, and a returning person gets a new "
            "pseudonym in each campaign that they join from then on. Passwords, API tokens and stored pseudonyms stay.",
        )

    def handle(self, *, file: str, without_bot_keys: bool, **options: Any) -> None:
        with _rereadable(file) as stream:
            header = restore(stream, without_bot_keys=without_bot_keys)
        counts = f"campaigns: {listed().count():,}, labels: {Label.objects.count():,}"
        self.note(f"Restored the backup of {header.made_at:%Y-%m-%d %H:%M} UTC ({counts}).")
        if ProlificStudy.objects.exists():
            self.note("Prolific bonuses wait for an hour, so that none is paid twice. Keep the old site stopped.")
        if without_bot_keys:
            self.note("No bot has an API key now: enter each again on its bot's page, and a judge's on the report's.")
