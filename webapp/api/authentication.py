from typing import Any

from django.contrib.auth.models import AnonymousUser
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
