"""Reading YAML and JSON."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, BinaryIO

import yaml
from rest_framework.utils import json

from evaluation.records import InputError

MAX_JSON_BYTES = 64 * 2**20
MAX_JSON_VALUES = 4_000_000
MAX_YAML_BYTES = 2**20
MAX_YAML_VALUES = 1_000_000
MAX_NESTING = 100
TOO_DEEP = f"it is nested more than {MAX_NESTING} deep"
USE_FILES = "keep conversations in files of their own"


class TextLoader(yaml.SafeLoader):
    """Leaves values as they were typed, for each field to read. YAML would make 0123456 octal, and `no` false."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    yaml_constructors = {
        tag: construct
        for tag, construct in yaml.SafeLoader.yaml_constructors.items()
        if tag is None or tag.endswith((":null", ":str", ":seq", ":map"))  # None refuses all the others
    }

    def construct_document(self, node: Any) -> Any:
        """Aliases are measured first, since merging mappings already copies what they stand for."""
        values = characters = 0

        def parts_of(part: Any) -> Collection[Any]:
            nonlocal values, characters
            is_text = isinstance(part, yaml.ScalarNode)
            values += 0 if is_text else len(part.value)
            characters += len(part.value) if is_text else 0
            if values > MAX_YAML_VALUES or characters > MAX_JSON_BYTES:
                raise InputError(f"its aliases expand to over {MAX_YAML_VALUES:,} values or {_mb(MAX_JSON_BYTES)}")
            if isinstance(part, yaml.MappingNode):
                return [each for pair in part.value for each in pair]
            return () if is_text else part.value

        _check_nesting(node, parts_of)
        return super().construct_document(node)

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def parse_document(content: bytes, name: str, is_json: bool = False) -> Any:
    try:
        document = _json(content) if is_json or name.lower().endswith(".json") else _yaml(content)
    except yaml.MarkedYAMLError as error:
        # Not the parser's whole message: that quotes the line, which may hold a key.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{name}: {line}{error.problem}") from None
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{name}: {error}") from None
    except RecursionError:
        raise InputError(f"{name}: {TOO_DEEP}") from None
    if document is None:
        raise InputError(f"{name}: it is empty")
    return document


def _json(content: bytes) -> Any:
    _check_size(content, MAX_JSON_BYTES)
    # Counted before parsing, where two bytes can make a list that takes ninety.
    if sum(map(content.count, (b",", b"[", b"{"))) > MAX_JSON_VALUES:
        raise InputError(f"it is over the limit of {MAX_JSON_VALUES:,} commas and opening brackets; {USE_FILES}")
    try:
        document = json.loads(content.decode("utf-8-sig"))  # not orjson, which refuses half an emoji
    except ValueError as error:
        raise InputError(f"it is not valid JSON: {error}") from None
    _check_nesting(document, lambda part: part.values() if type(part) is dict else part if type(part) is list else ())
    return document


def _yaml(content: bytes) -> Any:
    _check_size(content, MAX_YAML_BYTES)
    return yaml.load(content, TextLoader)


def _check_size(content: bytes, limit: int) -> None:
    if len(content) > limit:
        raise InputError(f"it is over the limit of {_mb(limit)}; {USE_FILES}")


def _check_nesting(document: Any, parts_of: Callable[[Any], Collection[Any]]) -> None:
    level = [document]
    for _ in range(MAX_NESTING + 1):
        if not (level := [part for whole in level for part in parts_of(whole)]):
            return
    raise InputError(TOO_DEEP)


def _mb(size: int) -> str:
    return f"{size // 2**20} MB"


def open_file(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_document(path: Path) -> Any:
    with open_file(path) as stream:
        return parse_document(stream.read(), path.name)
