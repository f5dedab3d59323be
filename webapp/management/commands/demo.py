from typing import Any

from django.core.management import CommandParser

from webapp.actions.accounts import DEFAULT_NAME, researcher_named
from webapp.actions.demo import set_up_demo
from webapp.links import participant_link, sign_in_link
from webapp.management import serving
from webapp.management.base import TurnmarkCommand


class Command(TurnmarkCommand):
    help = "Sets up a researcher and example campaigns with real models, serves them, and prints the links."

    def add_arguments(self, parser: CommandParser) -> None:
        serving.add_address_options(parser)

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        listener, _ = serving.listen(host, port)
        researcher = researcher_named(DEFAULT_NAME)
        set_up_demo(researcher)
        self.stdout.write(f"Researcher's site (one use):  {sign_in_link(researcher)}")
        self.stdout.write(f"Chat with SmolLM2:            {participant_link('demo-first-chat')}")
        self.stdout.write(f"Chat with four hidden bots:   {participant_link('demo-chat')}")
        self.stdout.write(f"Label fixed contexts:         {participant_link('demo-static')}")
        self.note("The models (1.3 GB) download and write their replies in the background. Ctrl-C stops the site.")
        serving.serve(listener)
