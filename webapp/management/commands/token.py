from typing import Any

from django.core.management import CommandParser

from webapp.actions.accounts import issue_token
from webapp.management.base import TurnmarkCommand


class Command(TurnmarkCommand):
    help = "Prints a new API token for a researcher, creating the account if need be."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME")

    def handle(self, *, name: str, **options: Any) -> None:
        self.stdout.write(issue_token(self.researcher(name)))
