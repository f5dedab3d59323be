from typing import Any

from django.core.management import CommandParser

from webapp.links import sign_in_link
from webapp.management.base import TurnmarkCommand


class Command(TurnmarkCommand):
    help = "Prints a link that signs a researcher in once, within a day, creating the account if need be."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME", nargs="?", help="Default: the only researcher.")

    def handle(self, *, name: str | None, **options: Any) -> None:
        self.stdout.write(sign_in_link(self.researcher(name)))
