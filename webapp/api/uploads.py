"""A campaign's definition, as it arrives over HTTP."""

from io import BytesIO
from pathlib import PureWindowsPath
from typing import Any, BinaryIO

from django.http import QueryDict
from rest_framework.request import Request

from evaluation.records import InputError
from webapp.definition import CHECKS, Definition, from_web
from webapp.documents import MAX_JSON_BYTES, parse_document
from webapp.spec import CHECK_FIELDS
from webapp.wording.spec import WordingSpec

NESTED = ("bots", "bot_turns", "stop_early")


def uploaded_files(request: Request) -> list[tuple[str, Any]]:
    return [(field, upload) for field, uploads in request.FILES.lists() for upload in uploads]


def definition_from(request: Request) -> Definition:
    """A file's name in the definition means an upload of that name, never a path on the server."""
    fields: Any = request.data
    uploads = uploaded_files(request)
    if isinstance(fields, QueryDict):
        fields = _fields_of(fields)
        if isinstance(fields, dict):
            fields |= {field: field for field, _ in uploads if field in (*CHECKS, *CHECK_FIELDS)}
            fields |= {field: upload.name for field, upload in uploads if field in WordingSpec.model_fields}

    def open_upload(name: str) -> tuple[BinaryIO, str]:
        found = [upload for field, upload in uploads if field == name]
        found = found or [upload for _, upload in uploads if upload.name == PureWindowsPath(name).name]
        if len(found) != 1:
            raise InputError(f"{name}: upload exactly one file of this name with the campaign, or give its data inline")
        found[0].seek(0)
        return BytesIO(found[0].read()), found[0].name

    return from_web(fields, open_upload)


def _fields_of(form: QueryDict) -> Any:
    """One `campaign` part holds the whole definition; otherwise each part is a field."""
    document: Any = form.get("campaign")
    if document is None:
        plain = {name: value for name, value in form.items() if isinstance(value, str)}
        nested = {name: parse_document(plain[name].encode(), name) for name in NESTED if name in plain}
        return plain | nested
    if isinstance(document, str):
        return parse_document(document.encode(), "campaign")
    return parse_document(document.read(MAX_JSON_BYTES + 1), document.name)
