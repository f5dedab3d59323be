from typing import Any

from django.core.management import CommandParser

from evaluation.records import InputError
from webapp.actions.accounts import issue_token, revoke_tokens
from webapp.management.base import TurnmarkCommand
from webapp.models import ApiToken


class Command(TurnmarkCommand):
    help = "Prints a new API token for a researcher, creating the account if need be."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--revoke", action="store_true", help="Revoke all of their tokens, and print no new one.")

    def handle(self, *, name: str, revoke: bool, **options: Any) -> None:
        if not revoke:
            self.stdout.write(issue_token(self.researcher(name)))
        elif count := revoke_tokens(ApiToken.objects.filter(researcher__username=name)):
            self.note(f"Tokens revoked: {count}.")
        else:
            raise InputError(f"No researcher called {name} has a token.")
