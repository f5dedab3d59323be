"""Having a campaign's background jobs done, with a progress bar."""

import time
from collections.abc import Collection

from django.conf import settings
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from webapp import embedded
from webapp.management.serving import leave
from webapp.models import Campaign
from webapp.queries.progress import job_counts


def wait_for_jobs(campaign: Campaign, kinds: Collection[str], title: str, metrics: Collection[str] = ()) -> None:
    """Runs a worker if there is none to wait for, and ends the process: with 1 if any job failed."""
    console = Console(stderr=True, markup=False, highlight=False)
    embedded.start_worker(bot__campaign=campaign, kind__in=kinds)
    total, causes = job_counts(campaign, kinds, metrics)
    if total and not settings.EMBEDDED:
        console.print("Waiting for `turnmark worker` to do this.")
    columns = TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    try:
        with Progress(*columns, console=console, disable=not total) as progress:
            bar, remaining = progress.add_task(title, total=total), total
            while remaining:
                time.sleep(0.2)
                remaining, causes = job_counts(campaign, kinds, metrics)
                progress.update(bar, completed=total - remaining)
    except KeyboardInterrupt:
        causes = ["Stopped. Run the command again to go on."]
    embedded.stop_worker()
    for cause in causes:
        console.print(cause, soft_wrap=True)
    leave(1 if causes else 0)
