from typing import IO, Any

from rest_framework import parsers
from rest_framework.negotiation import DefaultContentNegotiation

from webapp.documents import MAX_JSON_BYTES, MAX_YAML_BYTES, parse_document


class JSONParser(parsers.JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        """Always as UTF-8: DRF would use any codec that the request names, and some of those unpack."""
        return parse_document(stream.read(MAX_JSON_BYTES + 1), "the request", is_json=True)


class YAMLParser(parsers.BaseParser):
    media_type = "application/yaml"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        return parse_document(stream.read(MAX_YAML_BYTES + 1), "the campaign")


class AlwaysAnswer(DefaultContentNegotiation):
    """Leaves `?format=` and Accept to the views that send files."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type
