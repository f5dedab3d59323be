"""Labels as the database has them. Runs with a site's settings."""

import json

from django.db.models import F

from benchmarks.load.people import PREFIX
from benchmarks.turnmark_site import OFFERED
from webapp.models import Assignment, Check, Label, Participant


def count() -> None:
    print(Label.objects.filter(item__bot__campaign__slug=OFFERED).count())


def show() -> None:
    crowd = Participant.objects.filter(external_id__startswith=PREFIX)
    labelled = Assignment.objects.filter(participant__in=crowd, item__labels__rater=F("participant__pseudonym"))
    gold = Check.objects.filter(participant__in=crowd, answers__isnull=False)
    written = Assignment.objects.filter(participant__in=crowd, conversation__responder=F("participant"))
    kinds = (labelled, gold, written)
    print(json.dumps([row for rows in kinds for row in rows.values_list("participant__external_id", "handle")]))
