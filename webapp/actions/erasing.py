"""Deleting what a person gave, and forgetting who people are."""

import logging
import secrets

from django.db.models import F, Value
from django.db.models.functions import Replace

from webapp.actions import holds, leaving, own_replies, payments, releases, scoring, sparing
from webapp.actions.writing import ConflictError, leave_no_trace, writing
from webapp.models import Campaign, Complaint, Conversation, Participant
from webapp.models.participants import Ending, new_salt
from webapp.queries.chats import chats_of
from webapp.queries.participants import labelled_items, labels_of, with_work
from webapp.queries.payments import unsettled

logger = logging.getLogger(__name__)

SHORTEST_SOUGHT_ID = 6  # a shorter one may be an ordinary word


def withdraw(participant: Participant) -> None:
    """Only what it takes to pay them stays. The caller holds the campaign's lock and saves the participant."""
    leave_no_trace()
    leaving.leave(participant)
    if participant.excluded is None:
        holds.add_slots(labelled_items(participant), 1)
    labels_of(participant).delete()
    sparing.after_votes_change(participant.campaign, labelled_items(participant))
    for theirs in (participant.complaints, participant.checks, participant.assignments):
        theirs.all().delete()
    _delete_words(participant.campaign, list(chats_of(participant.pk)), participant)
    participant.chat = participant.answering = participant.latest = participant.last_labelled = None
    participant.open_check = participant.last_check = None
    participant.labels = participant.written = participant.checks_answered = 0
    participant.comment, participant.excluded, participant.withdrawn = "", None, True


def _delete_words(campaign: Campaign, conversations: list[Conversation], author: Participant) -> None:
    """Their copies in later campaigns go too, and so do reports that quote them."""
    if not conversations:
        return
    Complaint.objects.filter(conversation__in=conversations).delete()
    for later in Campaign.objects.filter(bots__conversations__origin__in=conversations).distinct().order_by("pk"):
        with writing(later.pk):
            copies = Conversation.objects.filter(bot__campaign=later, origin__in=conversations)
            _delete_words(later, list(copies), author)
    scoring.score_corpus_anew(campaign, conversations[0].bot_id)
    if campaign.is_interactive:
        holds.count_chats(conversations, -1)
        for responder in campaign.participants.filter(answering__in=conversations, ending="").exclude(pk=author.pk):
            holds.let_go(responder, Ending.NO_PARTNER)
            responder.save()
    written = [row for row in conversations if row.responder_id and not campaign.is_interactive]
    own_replies.take_back(written)
    Conversation.objects.filter(pk__in={row.pk for row in conversations} - {row.pk for row in written}).delete()


def erase(stale: Participant, even_if_unpaid: bool) -> None:
    """A row that names nobody is left, so that the counts and the spend stay right."""
    with writing(stale.campaign_id):
        participant = with_work().get(pk=stale.pk)
        campaign = participant.campaign
        withdraw(participant)
        participant.save()
        if not even_if_unpaid and (cause := unsettled(campaign, participant)):
            raise ConflictError(f"{cause} Once erased, they can't be paid from here.")
        payments.forget(campaign, participant)
        campaign.invitations.filter(name=participant.external_id or "").delete()
        participant.external_id, participant.pseudonym = None, f"erased-{secrets.token_hex(6)}"
        participant.secret_digest, participant.token_salt, participant.code = "", new_salt(), ""
        participant.save()
    logger.info("A participant of %s was erased", campaign.slug)


def drop_ids(campaign: Campaign, even_if_unpaid: bool) -> int:
    """Pseudonyms and labels stay. Returns how many ids there were."""
    releases.remember_typed_ids(campaign)
    with writing(campaign.pk):
        campaign.refresh_from_db()
        if campaign.status != Campaign.Status.CLOSED:
            raise ConflictError("Close the campaign first: people who are at work need their ids to be paid.")
        if not even_if_unpaid and (cause := unsettled(campaign)):
            raise ConflictError(cause)
        leave_no_trace()
        payments.forget(campaign)
        Campaign.objects.filter(pk=campaign.pk).update(ids_dropped=True)
        campaign.invitations.all().delete()
        named = campaign.participants.exclude(external_id=None)
        sought = named.filter(external_id__regex=rf"^.{{{SHORTEST_SOUGHT_ID}}}")
        sought.exclude(comment="").update(comment=Replace("comment", F("external_id"), Value("[id]")))
        return named.update(external_id=None)
