from typing import Any

from django.core.management import CommandParser

from webapp import reporting
from webapp.management.base import TurnmarkCommand, campaign_called
from webapp.queries.study import study_of


class Command(TurnmarkCommand):
    help = "Prints a campaign's results."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("--format", choices=reporting.FORMATS, default="text")
        parser.add_argument("--reference", action="store_true", help="html: add the Meena paper's figures.")

    def handle(self, *, slug: str, format: str, reference: bool, **options: Any) -> None:
        self.stdout.write(reporting.rendered(study_of(campaign_called(slug)), format, reference), ending="")
