"""Which bot entries can be a judge."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from bots.specs import KIND_IN_ANY_CASE, OpenAISpec, TransformersSpec, describe
from evaluation.records import InputError


def _with_kind(entry: Any) -> Any:
    entry = {"model": entry} if isinstance(entry, str) else entry
    if not isinstance(entry, Mapping):
        return entry
    return {"kind": "openai" if {"url", "key", "key_env"} & entry.keys() else "transformers", **entry, "name": "judge"}


def _only_answers(spec: TransformersSpec | OpenAISpec) -> TransformersSpec | OpenAISpec:
    for name in ("reranker", "safety", "checkpoints"):
        if getattr(spec, name, None):
            raise ValueError(f"{name} is for a bot that chats, not for a judge")
    return spec


JudgeSpec = Annotated[
    Annotated[TransformersSpec | OpenAISpec, Field(discriminator="kind")],
    BeforeValidator(_with_kind),
    AfterValidator(_only_answers),
    KIND_IN_ANY_CASE,
]
_ADAPTER: TypeAdapter[JudgeSpec] = TypeAdapter(JudgeSpec, config=ConfigDict(hide_input_in_errors=True))


def judge_entry(entry: Any) -> JudgeSpec:
    try:
        return _ADAPTER.validate_python(entry)
    except ValidationError as error:
        raise InputError(describe(error)) from None
