from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from rich.console import Console

from evaluation.formats.mapping import Mapping
from webapp.actions.importing import import_files
from webapp.documents import open_file
from webapp.management.base import TurnmarkCommand, add_owner_option
from webapp.queries.campaigns import listed


class Command(TurnmarkCommand):
    help = "Loads labelled conversations, label tables or released datasets, making the campaign if it is new."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
        parser.add_argument(
            "--column",
            metavar="OURS=YOURS",
            action="append",
            default=[],
            help="What a table's column means, such as reply=Response. Repeat it for each column.",
        )
        parser.add_argument(
            "--ignore", metavar="COLUMN", action="append", default=[], help="A column not to read. Repeat it for more."
        )
        parser.add_argument("--bot", metavar="NAME", help="The bot, where a file names none.")
        add_owner_option(parser)

    def handle(self, *, slug: str, files: list[Path], owner: str | None, **options: Any) -> None:
        mapping = Mapping.parse(options["column"], options["ignore"], options["bot"])
        existing = listed().filter(slug=slug).first()
        with ExitStack() as stack:
            streams = [(stack.enter_context(open_file(path)), str(path)) for path in files]
            researcher = existing.owner if existing and owner is None else self.researcher(owner)
            stack.enter_context(Console(stderr=True).status("Importing"))
            imported = import_files(researcher, slug, streams, mapping)
        if imported.conversations and not imported.labels:
            self.note("These files hold no labels. To have them labelled, name them in a campaign file.")
        for name in imported.skipped_files:
            self.note(f"{name} was imported before, so it was skipped.")
        for name in imported.replaced_files:
            self.note(f"{name} was imported before with another mapping. That import and its scores were replaced.")
        self.stdout.write(f"Read {imported.labels:,} labels on {imported.conversations:,} conversations into {slug}.")
