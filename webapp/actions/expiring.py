"""Freeing the work of people who have gone idle."""

from django.utils import timezone

from webapp.actions import holds, partners
from webapp.actions.writing import writing
from webapp.models import Assignment
from webapp.queries.participants import with_work


def free_expired_holds() -> None:
    expired = with_work().filter(hold_until__lte=timezone.now())
    for participant_id, campaign_id in list(expired.values_list("pk", "campaign")):
        with writing(campaign_id):
            if participant := expired.filter(pk=participant_id).first():
                holds.release(participant, Assignment.Status.EXPIRED)
                if participant.answered_chat:
                    partners.time_out(participant)
                elif chat := participant.running_chat:
                    holds.end_chat(participant, chat, resumable=chat.responder_id is None)
                participant.hold_until = None
                participant.save(update_fields=["hold_until"])
