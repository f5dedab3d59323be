from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from webapp.actions.campaigns import set_status
from webapp.actions.creating import create_campaign
from webapp.definition import from_file
from webapp.links import participant_link
from webapp.management.base import TurnmarkCommand, add_owner_option
from webapp.models import Campaign


class Command(TurnmarkCommand):
    help = "Makes a campaign from a campaign file, and prints its participant link."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        add_owner_option(parser)
        parser.add_argument("--open", action="store_true", help="Open it to participants at once.")

    def handle(self, *, file: Path, owner: str | None, open: bool, **options: Any) -> None:
        definition = from_file(file)
        campaign = create_campaign(self.researcher(owner), definition)
        if open:
            set_status(campaign, Campaign.Status.OPEN)
        else:
            self.note("The campaign is a draft. Open it on its dashboard.")
        self.stdout.write(participant_link(campaign.slug))
