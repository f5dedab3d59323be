"""Researchers' accounts, and everyone's tokens."""

import secrets

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from evaluation.records import InputError
from webapp.actions.writing import writing
from webapp.models import ApiToken, Participant
from webapp.models.accounts import digest_of
from webapp.models.participants import new_salt

DEFAULT_NAME = "researcher"


def researcher_named(name: str | None) -> User:
    """The account, made if need be, with no password. Without a name: the only account, or a first one."""
    if name is None:
        accounts = list(User.objects.all()[:2])
        if len(accounts) == 1:
            return accounts[0]
        if accounts and not User.objects.filter(username=DEFAULT_NAME).exists():
            raise InputError("There are several researchers; name one with --owner.")
        name = DEFAULT_NAME
    researcher = User(username=name)
    researcher.set_unusable_password()
    try:
        researcher.clean_fields()
    except ValidationError:
        raise InputError("A researcher's name is up to 150 letters, digits and the signs @ . + - _") from None
    with writing():
        return User.objects.get_or_create(username=name, defaults={"password": researcher.password})[0]


def issue_token(researcher: User) -> str:
    """Only a digest is stored, so this is the one time that the token can be read."""
    token = f"tm_{secrets.token_hex(24)}"
    with writing():
        ApiToken.objects.create(researcher=researcher, digest=digest_of(token), hint=token[:8])
    return token


def revoke_tokens(tokens: QuerySet[ApiToken]) -> int:
    with writing():
        return tokens.delete()[0]


def revoke_access(participant: Participant) -> None:
    """Their tokens, links and secret stop working, and their work is freed. A new link lets them back in."""
    with writing(participant.campaign_id):
        Participant.objects.filter(pk=participant.pk).update(token_salt=new_salt(), secret_digest="")
        Participant.objects.filter(pk=participant.pk, hold_until__isnull=False).update(hold_until=timezone.now())
