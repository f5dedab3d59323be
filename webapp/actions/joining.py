"""Letting people in."""

from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from webapp.actions.refusals import RefusedStepError
from webapp.actions.writing import ConflictError, writing
from webapp.models import Campaign, Invitation, Participant
from webapp.models.accounts import digest_of
from webapp.queries.participants import pseudonym_of, with_work
from webapp.queries.wording import promised_pay


def join(
    campaign: Campaign,
    external_id: str,
    secret: str | None,
    study: str | None = None,
    wording: str | None = None,
    lesson: bool = False,
) -> Participant | None:
    """None where the id is known and the secret isn't its own: an id alone must not open anyone's work."""
    if refusal := campaign.rules.refusal(external_id, study):
        raise RefusedStepError(refusal)
    digest, pseudonym = digest_of(secret) if secret else "", pseudonym_of(campaign, external_id)
    with writing(campaign.pk):
        # By pseudonym too, since their id may have been dropped.
        same = Q(campaign=campaign, external_id=external_id) | Q(campaign=campaign, pseudonym=pseudonym)
        if known := with_work().filter(same).first():
            return known if digest and constant_time_compare(digest, known.secret_digest) else None
        _check_invitation(campaign, external_id, secret or "")
        if (source := campaign.second_opinion_of) and _took_part(source, external_id):
            raise RefusedStepError("took_part")
        saw_older = wording not in (None, campaign.wording) and campaign.wordings.filter(version=wording).exists()
        version = str(wording) if saw_older else campaign.wording
        keeps_ids = not Campaign.objects.filter(pk=campaign.pk, ids_dropped=True).exists()
        return campaign.participants.create(
            external_id=external_id if keeps_ids else None,
            pseudonym=pseudonym,
            secret_digest=digest,
            wording=version,
            pay=promised_pay(campaign.pk, version),
            stage=Participant.Stage.NEW if lesson or campaign.rules.onboarding != "none" else Participant.Stage.WORK,
            consented_at=timezone.now(),
            seen_at=timezone.now(),
        )


def _took_part(campaign: Campaign, external_id: str) -> bool:
    return campaign.participants.filter(pseudonym=pseudonym_of(campaign, external_id)).exclude(dealt={}).exists()


def _check_invitation(campaign: Campaign, name: str, secret: str) -> None:
    """Even where anyone may join, an invited name is its holder's alone."""
    invitation = campaign.invitations.filter(name=name).first()
    is_theirs = invitation is not None and constant_time_compare(invitation.secret, secret)
    if not is_theirs and (invitation or campaign.rules.marketplace == "invitation"):
        raise RefusedStepError("not_invited")


def invite(campaign: Campaign, names: list[str]) -> None:
    """Someone who is invited already keeps their link."""
    if campaign.rules.marketplace not in ("none", "invitation") or not campaign.takes_participants:
        raise ConflictError("Invitations are for a campaign whose marketplace is invitation or none.")
    with writing(campaign.pk):
        new = set(names) - set(campaign.invitations.values_list("name", flat=True))
        if taken := campaign.participants.filter(external_id__in=new).first():
            raise ConflictError(f"Someone has already joined as {taken.external_id}.")
        Invitation.objects.bulk_create(Invitation(campaign=campaign, name=n) for n in dict.fromkeys(names) if n in new)


def cancel_invitation(invitation: Invitation) -> None:
    with writing(invitation.campaign_id):
        if invitation.campaign.participants.filter(external_id=invitation.name).exists():
            raise ConflictError("They have joined already. Revoke their access on their own page.")
        invitation.delete()
