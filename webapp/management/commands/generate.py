from typing import Any

from django.core.management import CommandParser

from evaluation.records import InputError
from webapp.actions.outcomes import retry_failed
from webapp.management.base import TurnmarkCommand, campaign_called
from webapp.management.waiting import wait_for_jobs
from webapp.models import Campaign, Job


class Command(TurnmarkCommand):
    help = "Generates a static campaign's replies, failed ones too, and returns when they are stored."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")

    def handle(self, *, slug: str, **options: Any) -> None:
        campaign = campaign_called(slug)
        if campaign.is_interactive:
            raise InputError(f"{slug} is interactive: its replies are generated as participants write.")
        if campaign.status in (Campaign.Status.PAUSED, Campaign.Status.CLOSED):
            raise InputError(f"{slug} is {campaign.status}, so no replies are generated for it.")
        retry_failed(campaign, [Job.Kind.STATIC_REPLIES])
        wait_for_jobs(campaign, [Job.Kind.STATIC_REPLIES], "Replies")
