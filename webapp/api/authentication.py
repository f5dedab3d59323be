from typing import Any

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends.db import SessionStore
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from webapp.models import ApiToken
from webapp.models.accounts import digest_of
from webapp.queries.participants import participant_for, token_for


class ResearcherToken(TokenAuthentication):
    """From `turnmark token NAME`, or from the account page."""

    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[Any, Any]:
        tokens = ApiToken.objects.select_related("researcher").filter(researcher__is_active=True)
        if token := tokens.filter(digest=digest_of(key)).first():
            return token.researcher, token
        raise AuthenticationFailed("That token is not valid.")


def is_from_a_researcher(request: Any) -> bool:
    """For a request whose body has not been read, and so has passed through no middleware."""
    request.session = SessionStore(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
    try:
        return bool(ResearcherToken().authenticate(request)) or get_user(request).is_authenticated
    except AuthenticationFailed:
        return False


class ParticipantToken(TokenAuthentication):
    """From `join`."""

    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[Any, Any]:
        participant = participant_for(key)
        if participant is None and key != token_for(None):
            raise AuthenticationFailed("That token is not valid.")
        return AnonymousUser(), participant


class ResearcherScheme(OpenApiAuthenticationExtension):
    target_class: Any = ResearcherToken
    name = "researcherToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, Any]:
        return {"type": "http", "scheme": "bearer", "description": self.target.__doc__}


class ParticipantScheme(ResearcherScheme):
    target_class = ParticipantToken
    name = "participantToken"
