"""Importing labels, and seeing first how they would be read."""

from dataclasses import asdict
from typing import BinaryIO

from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from evaluation.formats.mapping import Mapping
from evaluation.formats.preview import preview_of
from evaluation.records import InputError
from webapp.actions.importing import import_files
from webapp.api.base import ResearcherView
from webapp.api.campaigns import FILES
from webapp.api.uploads import uploaded_files
from webapp.definition import UNNAMED_BOT

_TEXTS = {"type": "array", "items": {"type": "string"}}
UPLOAD = {
    "type": "object",
    "properties": {
        "files": FILES,
        "column": _TEXTS | {"description": "What a table's column means, such as reply=Response. One part for each."},
        "ignore": _TEXTS | {"description": "A column not to read. One part for each."},
        "bot": {"type": "string", "description": "The bot, where a file names none."},
    },
}


def _upload(request: Request) -> tuple[list[tuple[BinaryIO, str]], Mapping]:
    files = [(upload.file, upload.name) for _, upload in uploaded_files(request)]
    if not files:
        raise InputError("Upload at least one file.")
    form = request.POST
    return files, Mapping.parse(form.getlist("column"), form.getlist("ignore"), form.get("bot"))


class ImportView(ResearcherView):
    parser_classes = [MultiPartParser]

    @extend_schema(request={"multipart/form-data": UPLOAD}, responses=dict)
    def post(self, request: Request, slug: str) -> Response:
        """Load labelled conversations or label tables, making the campaign if it is new."""
        return Response({"slug": slug, **asdict(import_files(self.researcher, slug, *_upload(request)))})


class ImportPreviewView(ResearcherView):
    parser_classes = [MultiPartParser]

    @extend_schema(request={"multipart/form-data": UPLOAD}, responses=dict)
    def post(self, request: Request) -> Response:
        """What an import would understand of these files, or the `error` that would stop it. Nothing is stored."""
        return Response(asdict(preview_of(*_upload(request), UNNAMED_BOT)))
