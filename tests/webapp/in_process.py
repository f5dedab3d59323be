"""The site's actions, called in the test's own process, where the rows can be inspected."""

from django.utils import timezone

from bots import Reply
from tests.running_site import GENERIC, UNCHECKED
from webapp.actions import jobs, outcomes, work, workers
from webapp.actions.accounts import researcher_named
from webapp.actions.campaigns import set_status
from webapp.actions.creating import create_campaign
from webapp.actions.expiring import free_expired_holds
from webapp.definition import from_web
from webapp.models.jobs import QUEUES
from webapp.queries.participants import participant_with_work

YES = {"sensible": True, "specific": True}


def open_campaign(slug="study", **fields):
    fields = {"slug": slug, "metrics": [], **UNCHECKED, **fields}
    campaign = create_campaign(researcher_named("ada"), from_web(fields, opener=None))
    set_status(campaign, "open")
    return campaign


def open_chats(bots=(GENERIC,), **fields):
    return open_campaign(kind="interactive", bots=list(bots), **{"reply_delay": 0, **fields})


def living_worker(*patterns, queues=QUEUES):
    worker = workers.new_worker(queues, list(patterns))
    workers.beat(worker)
    return worker


def look(person):
    return work.resume(participant_with_work(person.pk))


def write(person, text="Hello."):
    return work.send_message(person, look(person)["turns"][-1]["id"], text)


def answer(job):
    """As its worker would."""
    job.refresh_from_db()
    outcomes.complete(jobs.claim(job.pk, job.ticket), {job.payload["turns"][0]: Reply("Indeed.")}, False)


def let_time_run_out(participants):
    participants.exclude(hold_until=None).update(hold_until=timezone.now())
    free_expired_holds()
