"""A model as judge."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bots.scorers.judge.entries import judge_entry
from bots.specs import OpenAISpec, TransformersSpec
from webapp.actions import judging
from webapp.api.base import ResearcherView
from webapp.models import Campaign
from webapp.queries.judges import judge_of

ENTRY = PolymorphicProxySerializer("JudgeEntry", [TransformersSpec, OpenAISpec], None)  # type: ignore[list-item]


def _described(campaign: Campaign) -> dict[str, Any]:
    judge = judge_of(campaign)
    return {"judge": judge and (judge.spec or {}) | {"has_key": bool(judge.sealed_key)}}


class JudgeView(ResearcherView):
    @extend_schema(responses=dict)
    def get(self, request: Request, slug: str) -> Response:
        """The judge's settings, without its key; null if there is none."""
        return Response(_described(self.campaign()))

    @extend_schema(request=ENTRY, responses={202: dict})
    def put(self, request: Request, slug: str) -> Response:
        """Name the judge, and have it answer about every reply. With the same url and no key, the key is kept."""
        campaign = self.campaign()
        judging.appoint(campaign, judge_entry(self.changes()))
        return Response(_described(campaign), 202)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, slug: str) -> Response:
        """Stop the judge, and forget its settings and key. Its answers stay."""
        judging.dismiss(self.campaign())
        return Response(status=204)


routes = [path("judge/", JudgeView.as_view())]
