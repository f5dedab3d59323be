"""The crowd's labels as the database has them. Runs with a site's settings."""

import json

from django.db.models import F

from benchmarks.load.people import PREFIX
from webapp.models import Assignment, Participant


def show() -> None:
    crowd = Participant.objects.filter(external_id__startswith=PREFIX)
    labelled = Assignment.objects.filter(participant__in=crowd, item__labels__rater=F("participant__pseudonym"))
    print(json.dumps(list(labelled.values_list("participant__external_id", "handle"))))
