"""Finding a participant from their token. A token is signed, not stored."""

from django.core.signing import BadSignature, Signer
from django.db.models import QuerySet

from webapp.models import Participant

NOBODY = "nobody"  # the token of someone who gave a known id without its secret


def _signer() -> Signer:
    return Signer(salt="participants", sep=".")


def with_work() -> QuerySet[Participant]:
    return Participant.objects.select_related("campaign", "chat", "latest__item")


def token_for(participant: Participant | None) -> str:
    # The pseudonym keeps a token from fitting a later row with the same id, after a backup is restored.
    return _signer().sign(f"{participant.pk}_{participant.pseudonym}" if participant else NOBODY)


def participant_for(token: str) -> Participant | None:
    try:
        pk, _, pseudonym = _signer().unsign(token).partition("_")
    except BadSignature:
        return None
    return with_work().filter(pk=int(pk), pseudonym=pseudonym).first() if pk != NOBODY else None
