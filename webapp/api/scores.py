"""Automatic metrics."""

from typing import Literal

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from bots.specs import Settings, Text
from evaluation.metrics.catalogue import JUDGE
from evaluation.records import InputError
from webapp.actions.judging import appoint, scorer_as_judge
from webapp.actions.scoring import order_scores
from webapp.actions.uploaded_scores import upload_scores
from webapp.api.base import ResearcherView
from webapp.api.uploads import uploaded_files
from webapp.spec import MetricName, validated

UPLOAD = {
    "type": "object",
    "properties": {"file": {"type": "string", "format": "binary"}, "better": {"enum": ["higher", "lower"]}},
}


class Scoring(Settings):
    metrics: list[MetricName] = Field(min_length=1, max_length=50)
    scorer: Text | None = Field(None, max_length=500, description="The model to score with from now on, or default.")


class Direction(Settings):
    better: Literal["higher", "lower"] = "higher"


class ScoreView(ResearcherView):
    @extend_schema(request=Scoring, responses={202: None})
    def post(self, request: Request, slug: str) -> Response:
        """Have automatic metrics computed. `progress/` shows how much is left, and the report gains them."""
        campaign, body = self.campaign(), validated(Scoring, request.data)
        if body.scorer and JUDGE in body.metrics:
            appoint(campaign, scorer_as_judge(body.metrics, body.scorer))
        else:
            order_scores(campaign, body.metrics, body.scorer)
        return Response(status=202)


class UploadedScoresView(ResearcherView):
    parser_classes = [MultiPartParser]

    @extend_schema(request={"multipart/form-data": UPLOAD}, responses=dict)
    def post(self, request: Request, slug: str) -> Response:
        """Add your own metrics: a CSV with bot, conversation, turn, and a column for each."""
        campaign, uploads = self.campaign(), uploaded_files(request)
        if len(uploads) != 1:
            raise InputError("Upload one file.")
        better = validated(Direction, {"better": request.POST.get("better", "higher")}).better
        return Response({"scores": upload_scores(campaign, uploads[0][1].file, uploads[0][1].name, better)})
