"""Reading YAML and JSON."""

from pathlib import Path
from typing import Any, BinaryIO

import orjson
import yaml

from evaluation.records import InputError

MAX_YAML_BYTES = 2**20
MAX_YAML_VALUES = 1_000_000


class TextLoader(yaml.SafeLoader):
    """Leaves values as they were typed, for each field to read. YAML would make 0123456 octal, and `no` false."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def parse_document(content: bytes, name: str) -> Any:
    try:
        if name.lower().endswith(".json"):
            return orjson.loads(content.decode("utf-8-sig"))
        if len(content) > MAX_YAML_BYTES:
            raise InputError("it is over the limit of 1 MB; keep conversations in files of their own")
        document = yaml.load(content, TextLoader)
        _refuse_alias_bomb(document)
    except yaml.MarkedYAMLError as error:
        # Not the parser's whole message: that quotes the line, which may hold a key.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{name}: {line}{error.problem}") from None
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{name}: {error}") from None
    except RecursionError:
        raise InputError(f"{name}: it is nested too deeply") from None
    if document is None:
        raise InputError(f"{name}: it is empty")
    return document


def _refuse_alias_bomb(document: Any) -> None:
    values = [document]
    for value in values:
        if isinstance(value, dict | list | tuple):
            values.extend(value.values() if isinstance(value, dict) else value)
        if len(values) > MAX_YAML_VALUES:
            raise InputError(f"its aliases expand to over {MAX_YAML_VALUES:,} values")


def open_file(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_document(path: Path) -> Any:
    with open_file(path) as stream:
        return parse_document(stream.read(), path.name)
