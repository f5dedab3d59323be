import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from evaluation.formats import MEDIA_TYPES
from webapp.management.base import TurnmarkCommand, campaign_called
from webapp.management.output import write_whole
from webapp.queries.records import export


class Command(TurnmarkCommand):
    help = "Writes a campaign's labelled data."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("--format", choices=MEDIA_TYPES, help="Default: the output's ending, or csv.")
        parser.add_argument("--output", metavar="PATH", type=Path, help="Default: standard output, or SLUG.parquet.")

    def handle(self, *, slug: str, format: str | None, output: Path | None, **options: Any) -> None:
        format = format or (output.suffix[1:].lower() if output else "") or "csv"
        chunks = export(campaign_called(slug), format)
        if output is None and format != "parquet":
            sys.stdout.buffer.writelines(chunks)
            return
        output = output or Path(f"{slug}.parquet")
        write_whole(output, chunks)
        self.note(f"Wrote {output}")
