"""The site's actions, called in the test's own process, where the rows can be inspected."""

import io

from django.utils import timezone

from bots import Reply
from evaluation.report import build_report
from tests.running_site import GENERIC, UNCHECKED, contexts, new_slug
from webapp.actions import jobs, outcomes, work, workers
from webapp.actions.accounts import researcher_named
from webapp.actions.campaigns import set_status
from webapp.actions.creating import create_campaign
from webapp.actions.expiring import free_expired_holds
from webapp.actions.importing import import_files
from webapp.actions.joining import join
from webapp.definition import from_web
from webapp.models import Campaign
from webapp.models.jobs import QUEUES
from webapp.queries.campaigns import reloaded
from webapp.queries.participants import participant_with_work
from webapp.queries.records import export
from webapp.queries.study import study_of

YES = {"sensible": True, "specific": True}
NO = {"sensible": False, "specific": False}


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


def recording(name, replies):
    """A bot whose reply to "Context N." is the Nth of these."""
    chats = [
        {"messages": [*context["messages"], {"role": "assistant", "content": reply}]}
        for context, reply in zip(contexts(len(replies)), replies, strict=True)
    ]
    return {"name": name, "kind": "recorded", "replies": chats}


def numbered(name, count):
    return recording(name, [f"{name} {n}" for n in range(count)])


def newcomer(campaign, name=None):
    return join(reloaded(campaign), name or new_slug(), "secret")


def label_with(person, answers_to):
    """Labels until there is no more. `answers_to` takes the reply's text. Returns the replies that they saw."""
    seen, state = [], look(person)
    while state["step"] == "label":
        seen.append(state["turns"][-1]["text"])
        state = work.label(participant_with_work(person.pk), state["ask"], answers_to(seen[-1]))
    return seen


def report_of(campaign):
    return build_report(study_of(reloaded(campaign)))


def imported_again(campaign, format):
    file = io.BytesIO(b"".join(export(campaign, format)))
    import_files(campaign.owner, f"again-{format}", [(file, f"labels.{format}")])
    return report_of(Campaign.objects.get(slug=f"again-{format}"))
