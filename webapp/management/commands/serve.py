from typing import Any

from django.core.management import CommandParser

from webapp.management import serving
from webapp.management.base import TurnmarkCommand


class Command(TurnmarkCommand):
    help = "Runs the site. Without REDIS_URL it also runs the Celery worker."

    def add_arguments(self, parser: CommandParser) -> None:
        serving.add_address_options(parser)
        parser.add_argument("--processes", type=int, default=1, help="Web processes. More than 1 needs REDIS_URL.")

    def handle(self, *, host: str, port: int, processes: int, **options: Any) -> None:
        listener, address = serving.listen(host, port, processes)
        self.stdout.write(f"Turnmark is at {address}/")
        self.note("`turnmark signin` prints a link that signs you in.")
        serving.serve(listener, processes)
