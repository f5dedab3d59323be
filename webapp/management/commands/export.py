import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from evaluation.formats import MEDIA_TYPES
from evaluation.records import InputError
from webapp.management.base import TurnmarkCommand, campaign_called
from webapp.queries.records import export


def _write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """An earlier export stays as it is until the new one is complete."""
    is_device = path.exists() and not path.is_file()
    draft = path if is_device else path.with_name(f"{path.name}.partial")
    try:
        with draft.open("wb") as stream:
            stream.writelines(chunks)
        if not is_device:
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    finally:
        if not is_device:
            draft.unlink(missing_ok=True)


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
        _write_whole(output, chunks)
        self.note(f"Wrote {output}")
