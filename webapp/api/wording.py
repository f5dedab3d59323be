"""What participants read."""

from typing import Any, BinaryIO

from django.http import Http404, HttpResponse, QueryDict
from django.urls import URLPattern, path
from django.utils.http import content_disposition_header
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from evaluation.records import InputError
from webapp.actions.wording import change_wording
from webapp.api.base import ResearcherView
from webapp.api.parsers import JSONParser, YAMLParser
from webapp.models import Campaign
from webapp.queries.wording import composed, current_content, own_texts, stored_content, versions_of
from webapp.spec import Rules, validated
from webapp.wording.languages import TEXTS, Language, built_in
from webapp.wording.phrases import FILE_HEADER, as_yaml
from webapp.wording.shown import english_phrases, english_texts, shown
from webapp.wording.spec import WordingSpec, own_wording


class WordingChange(WordingSpec):
    language: Language | None = Field(None, description="Of the participants' page, such as en, pt-BR or ar.")


def _still_english(content: dict[str, Any]) -> dict[str, Any]:
    return {"still_english": {"texts": english_texts(content), "phrases": english_phrases(content)}}


def _described(campaign: Campaign) -> dict[str, Any]:
    content = current_content(campaign)
    return {"version": campaign.wording, **content, **_still_english(content), "versions": versions_of(campaign)}


class EditingView(ResearcherView):
    parser_classes = [JSONParser, YAMLParser, MultiPartParser]

    def change(self) -> tuple[str | None, dict[str, Any]]:
        """The language and the texts. A file's name means an upload, never a path on the server."""
        fields = self.changes()
        uploads: dict[str, Any] = {}
        if isinstance(fields, QueryDict):
            fields = fields.dict()
            for field, upload in self.request.FILES.items():
                fields[field] = name = f"{field}.yaml" if field == "phrases" else f"{field}.md"
                uploads[name] = upload

        def open_upload(name: str) -> tuple[BinaryIO, str]:
            if name not in uploads:
                raise InputError(f"{name}: upload the file, or give the text itself")
            return uploads[name], uploads[name].name

        body = validated(WordingChange, fields)
        return body.language, own_wording(body, open_upload)


class WordingView(EditingView):
    @extend_schema(responses=dict)
    def get(self, request: Request, slug: str) -> Response:
        """All that a newcomer reads, what is still in English, and the list of versions."""
        return Response(_described(self.campaign()))

    @extend_schema(request=WordingChange, responses=dict)
    def patch(self, request: Request, slug: str) -> Response:
        """Make a new version for newcomers. Null brings the built-in text back, and phrases replaces all your own."""
        return Response(_described(change_wording(self.campaign(), *self.change())))


class WordingPreviewView(EditingView):
    @extend_schema(request=WordingChange, responses=dict)
    def post(self, request: Request, slug: str) -> Response:
        """How a change would look, as HTML. Nothing is stored; `refusal` says why the rules would not take it."""
        campaign, (language, changes) = self.campaign(), self.change()
        content = composed(campaign, own_texts(campaign) | changes, language)
        try:
            validated(Rules, campaign.stored_rules | {"language": content["language"]})
            refusal = None
        except InputError as error:
            refusal = str(error)
        usual = {name: built_in(content["language"], campaign.is_pairwise)[name] for name in TEXTS}
        return Response(shown(content) | _still_english(content) | {"built_in": usual, "refusal": refusal})


class PhrasesView(ResearcherView):
    @extend_schema(responses={(200, "application/yaml"): bytes})
    def get(self, request: Request, slug: str) -> HttpResponse:
        """Every phrase as it now is, in a file to translate."""
        content = current_content(self.campaign())
        text = FILE_HEADER + as_yaml(built_in(content["language"])["phrases"] | content["phrases"])
        headers = {"Content-Disposition": content_disposition_header(True, f"{slug}-phrases.yaml")}
        return HttpResponse(text, "application/yaml; charset=utf-8", headers=headers)


class VersionView(ResearcherView):
    @extend_schema(responses=dict)
    def get(self, request: Request, slug: str, version: str) -> Response:
        """Exactly what was read by the raters whose labels name this version."""
        if (content := stored_content(self.campaign().pk, version)) is None:
            raise Http404
        return Response({"version": version, **content})


routes: list[URLPattern] = [
    path("wording/", WordingView.as_view()),
    path("wording/preview/", WordingPreviewView.as_view()),
    path("wording/phrases/", PhrasesView.as_view()),
    path("wording/versions/<slug:version>/", VersionView.as_view()),
]
