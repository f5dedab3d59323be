"""Form fields, derived from the models that validate them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from bots.specs import KINDS, NamedSpec

LONG_TEXT = 10_000
LABELS = {
    "url": "URL",
    "key": "API key",
    "top_k": "Top-k",
    "top_p": "Top-p",
    "system": "System prompt",
    "text": "Question",
    "stop_early.decided": "Stop when decided",
    "stop_early.margin": "Stop at a margin of",
    "stop_early.labels": "Most labels",
    "stop_early.budget": "Budget",
}
MAIN_BOT_FIELDS = (
    "model",
    "url",
    "key",
    "system",
    "replies",
    "knowledge",
    "specificity",
    "replies_each",
    "wait_minutes",
)


@dataclass(frozen=True)
class Field:
    name: str  # dotted where it is nested
    label: str
    help: str
    control: str  # an input type, "select" or "textarea"
    value: Any
    choices: list[str]
    required: bool


def fields_of(model: type[BaseModel], values: dict[str, Any], names: Collection[str]) -> list[Field]:
    schema = model.model_json_schema()
    return [field for name in names for field in _fields(name, schema["properties"][name], values.get(name), schema)]


def _fields(name: str, spec: dict[str, Any], value: Any, root: dict[str, Any]) -> Iterator[Field]:
    options = [option for option in spec.get("anyOf", [spec]) if option.get("type") != "null"]
    value = spec.get("default") if value is None and "." not in name else value
    if "$ref" in options[0]:
        for part, inner in root["$defs"][options[0]["$ref"].rsplit("/", 1)[-1]]["properties"].items():
            yield from _fields(f"{name}.{part}", inner, (value or {}).get(part), root)
        return
    choices = ["", *options[0]["enum"]] if "enum" in options[0] and value is None else options[0].get("enum", [])
    label = LABELS.get(name) or name.replace("_", " ").replace(".", ": ").capitalize()
    control = "select" if choices else _control(name, options)
    yield Field(name, label, spec.get("description", ""), control, value, choices, name in root.get("required", []))


def _control(name: str, options: list[dict[str, Any]]) -> str:
    if name in ("key", "replies", "knowledge"):
        return "password" if name == "key" else "file"
    if len(options) > 1 or options[0]["type"] == "string":
        return "textarea" if options[0].get("maxLength", 0) > LONG_TEXT else "text"
    return "checkbox" if options[0]["type"] == "boolean" else "number"


def bot_fields(kind: str, values: dict[str, Any], without: Collection[str] = ()) -> dict[str, list[Field]]:
    model = KINDS.get(kind, NamedSpec)
    names = [name for name in model.model_fields if name not in ("kind", "name", "key_env", *without)]
    more = sorted((name for name in names if name not in MAIN_BOT_FIELDS), key=lambda name: name == "perplexity")
    return {
        "main": fields_of(model, values, [name for name in names if name in MAIN_BOT_FIELDS]),
        "more": fields_of(model, values, more),
    }
