from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from webapp.actions.scoring import BASELINES
from webapp.actions.uploaded_scores import upload_scores
from webapp.documents import open_file
from webapp.management.base import TurnmarkCommand, campaign_called
from webapp.management.waiting import wait_for_jobs
from webapp.models import Job


class Command(TurnmarkCommand):
    help = "Adds your own metrics' scores to a campaign's report."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("file", metavar="FILE", type=Path, help="CSV: bot, conversation, turn, and each metric.")
        parser.add_argument("--better", choices=["higher", "lower"], default="higher", help="Default: higher.")

    def handle(self, *, slug: str, file: Path, better: str, **options: Any) -> None:
        campaign = campaign_called(slug)
        with open_file(file) as stream:
            for metric, count in upload_scores(campaign, stream, file.name, better).items():
                self.stdout.write(f"{metric}: {count:,} scores; {better} is better.")
        wait_for_jobs(campaign, [Job.Kind.SCORES], "Baselines", BASELINES)
