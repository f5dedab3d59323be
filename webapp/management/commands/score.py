from typing import Any

from django.core.management import CommandParser

from evaluation.records import InputError
from webapp.actions.outcomes import retry_failed
from webapp.management.base import TurnmarkCommand, campaign_called
from webapp.management.waiting import wait_for_jobs
from webapp.models import Job


class Command(TurnmarkCommand):
    help = "Computes automatic metrics, and returns when they are stored."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("--metric", nargs="+", action="extend", choices=["perplexity"], required=True)

    def handle(self, *, slug: str, **options: Any) -> None:
        campaign = campaign_called(slug)
        if not campaign.data_files.filter(purpose="reference").exists():
            raise InputError(f"{slug} has no reference conversations to measure perplexity on.")
        retry_failed(campaign)
        wait_for_jobs(campaign, Job.Kind.PERPLEXITY, "Perplexity")
