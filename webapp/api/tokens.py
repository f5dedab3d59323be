from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.actions.accounts import issue_token, revoke_tokens
from webapp.api.base import ResearcherView


class TokensView(ResearcherView):
    @extend_schema(responses={200: {"type": "array", "items": {"type": "object"}}})
    def get(self, request: Request) -> Response:
        return Response(self.researcher.tokens.order_by("pk").values("id", "hint", "created_at"))

    @extend_schema(request=None, responses={201: dict})
    def post(self, request: Request) -> Response:
        """Make an API token. It is shown only this once."""
        return Response({"token": issue_token(self.researcher)}, 201)


class TokenView(ResearcherView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, token: int) -> Response:
        if not revoke_tokens(self.researcher.tokens.filter(pk=token)):
            raise Http404
        return Response(status=204)
