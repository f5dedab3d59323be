"""A bot's settings, as a campaign file, the API and the web form give them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from evaluation.records import InputError, Role, storable
from evaluation.spelling import did_you_mean, nearest

Text = Annotated[str, BeforeValidator(lambda value: storable(value) if isinstance(value, str) else value)]
FAULTS_SHOWN = 20
KEY_PATTERN = re.compile(r"[!-~]+")  # what an HTTP header can carry


KIND = "turnmark_kind"  # the key of config.json that marks a model which `train` made


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _words_in_any_case(cls, given: Any) -> Any:
        return _lowered(given, _words_of(cls))


@cache
def _words_of(model: type[BaseModel]) -> dict[str, set[str]]:
    """The fields that take fixed words, each with its words."""
    fields = model.model_fields.items()
    words = {name: {part for part in _parts_of(field.annotation) if isinstance(part, str)} for name, field in fields}
    return {name: each for name, each in words.items() if each}


def _parts_of(annotation: Any) -> Iterator[Any]:
    yield annotation
    for part in get_args(annotation):
        yield from _parts_of(part)


def _lowered(given: Any, words: Mapping[str, Iterable[str]]) -> Any:
    for name in words if isinstance(given, dict) else ():
        if (
            isinstance(value := given.get(name), str)
            and value != (word := value.strip().lower())
            and word in words[name]
        ):
            given = {**dict(given.items()), name: word}
    return given


class PerplexitySpec(Settings):
    value: float = Field(ge=1, le=1e9, description="The perplexity, at least 1.")
    per: Literal["word", "token"] = Field(description="Whether that perplexity is per word or per token.")


class SafetySpec(Settings):
    model: Text = Field(min_length=1, max_length=500, description="A text-classification model: hub name or folder.")
    label: Text = Field(min_length=1, max_length=100, description="The classifier's label for unsafe text.")
    threshold: float = Field(0.5, gt=0, le=1, description="Drop candidates that have this label's probability or more.")


class NamedSpec(Settings):
    name: Text = Field("bot", min_length=1, max_length=100, description="Shown in reports, never to participants.")
    perplexity: PerplexitySpec | None = Field(None, description="A perplexity that was measured elsewhere.")


Pooled = Annotated[
    Annotated[Text, Field(min_length=1, max_length=2000), Tag("<path>")]
    | Annotated[list[Text], Field(min_length=1), Tag("<list>")],
    Discriminator(lambda value: "<path>" if isinstance(value, str) else "<list>"),
]
Reranker = Annotated[
    Text | None, Field(min_length=1, max_length=500, description="A trained BERT-SL, which picks among the candidates.")
]


class ModelSpec(NamedSpec):
    """What the models that Turnmark runs itself have in common."""

    pool_field: ClassVar[str | None] = None  # the one that holds the texts that it chooses among

    kind: str = Field(description="The kind of bot.")
    model: Text = Field(
        min_length=1,
        max_length=500,
        description="A Hugging Face hub name, or a folder: on the site, one in TURNMARK_MODELS.",
    )
    revision: Text | None = Field(None, min_length=1, max_length=200, description="A hub branch, tag or commit.")
    checkpoints: bool = Field(False, description="Make a bot of each checkpoint that was kept in training.")
    repetition_filter: bool = Field(True, description="Drop candidates that repeat much of an earlier turn.")
    safety: SafetySpec | None = Field(None, description="A classifier that drops unsafe candidates.")
    timeout: float = Field(120, gt=0, le=3600, description="Seconds of the model's work allowed for a reply.")
    concurrency: int = Field(32, ge=1, le=1024, description="Replies that may be asked for at once, 1 to 1024.")


class LocalSpec(ModelSpec):
    """Those that write their replies, a token at a time."""

    decoding: Literal["sample", "greedy", "beam"] = Field("sample", description="Sample-and-rank, greedy, or beam.")
    samples: int = Field(20, ge=1, le=128, description="Candidates to sample for each reply, 1 to 128.")
    temperature: float = Field(0.88, ge=0.01, le=5, description="Sampling temperature, 0.01 to 5.")
    top_k: int | None = Field(None, ge=1, le=1_000_000, description="Sample among only the k likeliest tokens.")
    stop_early: bool = Field(True, description="Stop a candidate once it can't win. The reply is the same either way.")
    beams: int = Field(4, ge=1, le=64, description="The width of beam search, 1 to 64.")
    max_tokens: int = Field(40, ge=1, le=8192, description="The longest reply in tokens, 1 to 8192.")
    reranker: Reranker = None

    @property
    def system_prompt(self) -> str | None:
        return None


class PromptedSpec(LocalSpec):
    """Those that read a system prompt."""

    system: Text | None = Field(None, max_length=20_000, description="The system prompt.")

    @property
    def system_prompt(self) -> str | None:
        return self.system


class TransformersSpec(PromptedSpec):
    """A causal or seq2seq model that Turnmark runs itself."""

    kind: Literal["transformers"] = Field(description="The kind of bot.")
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="Of the arithmetic. auto is float32 on a CPU, and bfloat16 on a GPU that has it."
    )


class DialoFlowSpec(PromptedSpec):
    """A model that `turnmark train dialoflow` made."""

    kind: Literal["dialoflow"] = Field(description="The kind of bot.")


class MeenaSpec(LocalSpec):
    """A model that `turnmark train meena` made."""

    kind: Literal["meena"] = Field(description="The kind of bot.")


class SKTSpec(LocalSpec):
    """A model that `turnmark train skt` made."""

    pool_field = "knowledge"

    kind: Literal["skt"] = Field(description="The kind of bot.")
    knowledge: Pooled | None = Field(
        None, description="Sentences to draw on in place of the model's: a .txt file, one a line."
    )


class SCSeq2SeqSpec(LocalSpec):
    """A model that `turnmark train sc-seq2seq` made."""

    kind: Literal["sc-seq2seq"] = Field(description="The kind of bot.")
    specificity: float = Field(0.5, ge=0, le=1, description="From 0, for general replies, to 1, for specific ones.")


class BertSLSpec(ModelSpec):
    """A model that `turnmark train bert-sl` made. It picks its reply from a pool."""

    pool_field = "replies"

    kind: Literal["bert-sl"] = Field(description="The kind of bot.")
    replies: Pooled | None = Field(
        None, description="Replies to pick from in place of the model's: a .txt file, one a line."
    )
    shortlist: int = Field(20, ge=1, le=1000, description="How many likely replies the model ranks, 1 to 1000.")


class OpenAISpec(NamedSpec):
    """A model behind any server that speaks OpenAI's chat completions API."""

    kind: Literal["openai"] = Field(description="The kind of bot.")
    url: Text = Field(max_length=2000, description="The API's base address, such as http://127.0.0.1:8080/v1.")
    model: Text = Field(min_length=1, max_length=500, description="The server's name for the model.")
    key: str | None = Field(None, max_length=8000, repr=False, description="The API key, if the server needs one.")
    key_env: str | None = Field(
        None, max_length=200, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", description="An environment variable with the key."
    )
    system: Text | None = Field(None, max_length=20_000, description="The system prompt.")
    samples: int = Field(1, ge=1, le=128, description="Candidates for each reply, 1 to 128. Above 1 needs logprobs.")
    temperature: float | None = Field(None, ge=0, le=5, description="Sampling temperature, 0 to 5.")
    top_p: float | None = Field(None, gt=0, le=1, description="Nucleus sampling's probability mass, up to 1.")
    top_k: int | None = Field(None, ge=1, le=1_000_000, description="Top-k sampling, on servers that have it.")
    max_tokens: int | None = Field(None, ge=1, le=200_000, description="The longest reply in tokens.")
    max_completion_tokens: int | None = Field(
        None, ge=1, le=200_000, description="The same, for servers that refuse max_tokens."
    )
    alternate_roles: bool = Field(False, description="For servers that insist on user and assistant in turn.")
    send_seed: bool = Field(True, description="Send each reply's seed. Turn this off if the server refuses seeds.")
    repetition_filter: bool = Field(False, description="Drop candidates that repeat much of an earlier turn.")
    reranker: Reranker = None
    timeout: float = Field(60, gt=0, le=3600, description="Seconds allowed for the whole request, up to 3600.")
    concurrency: int = Field(8, ge=1, le=1024, description="Requests that may run at once, 1 to 1024.")

    @field_validator("url")
    @classmethod
    def _is_a_web_address(cls, url: str) -> str:
        url = url.strip()
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not url.isprintable() or re.search(r"[\s\\#]", url):
            raise ValueError("should be an http:// or https:// address")
        if "@" in parts.netloc:
            raise ValueError("should hold no user name or password; give a key instead")
        return url

    @field_validator("key")
    @classmethod
    def _fits_a_header(cls, key: str | None) -> str | None:
        key = (key or "").strip()
        if key and not KEY_PATTERN.fullmatch(key):
            raise ValueError("should be ASCII, without spaces")
        return key or None

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if self.key and self.key_env:
            raise ValueError("give key or key_env, not both")
        return self


class GenericSpec(NamedSpec):
    """The Meena paper's GenericBot: "I don't know" to a question, "ok" to anything else."""

    kind: Literal["generic"] = Field(description="The kind of bot.")


class HumanSpec(NamedSpec):
    """The human baseline: participants write its replies."""

    kind: Literal["human"] = Field(description="The kind of bot.")
    replies_each: int = Field(10, ge=1, le=10_000, description="Fixed contexts: how many one person writes, as a rule.")
    wait_minutes: float = Field(3, gt=0, le=60, description="Live chats: the longest wait for a partner or a message.")


class RecordedMessage(Settings):
    model_config = ConfigDict(extra="ignore")  # a conversations file may also hold labels
    role: Role = Field(description="Who wrote it.")
    content: Text = Field(description="The text.")


class RecordedChat(Settings):
    model_config = ConfigDict(extra="ignore")
    messages: list[RecordedMessage] = Field(min_length=1, description="A context, then the reply to it.")

    @field_validator("messages")
    @classmethod
    def _ends_with_a_reply(cls, messages: list[RecordedMessage]) -> list[RecordedMessage]:
        if messages[-1].role != "assistant":
            raise ValueError("should end with the assistant's reply")
        return messages


class RecordedSpec(NamedSpec):
    """Replies that were made elsewhere, looked up by their context."""

    kind: Literal["recorded"] = Field(description="The kind of bot.")
    replies: Annotated[
        Annotated[Text, Field(min_length=1, max_length=2000), Tag("<path>")]
        | Annotated[list[RecordedChat], Field(min_length=1), Tag("<list>")],
        Discriminator(lambda value: "<path>" if isinstance(value, str) else "<list>"),
    ] = Field(description="A conversations file, or a list of conversations. Each ends with its reply.")


# The kind picks the model, so it is read before any model's own validators.
KIND_IN_ANY_CASE = BeforeValidator(lambda entry: _lowered(entry, {"kind": KINDS}))
BotSpec = Annotated[
    TransformersSpec
    | OpenAISpec
    | GenericSpec
    | RecordedSpec
    | HumanSpec
    | DialoFlowSpec
    | MeenaSpec
    | SKTSpec
    | SCSeq2SeqSpec
    | BertSLSpec,
    Field(discriminator="kind"),
    KIND_IN_ANY_CASE,
]
KINDS: dict[str, type[NamedSpec]] = {
    "transformers": TransformersSpec,
    "openai": OpenAISpec,
    "generic": GenericSpec,
    "recorded": RecordedSpec,
    "human": HumanSpec,
    "dialoflow": DialoFlowSpec,
    "meena": MeenaSpec,
    "skt": SKTSpec,
    "sc-seq2seq": SCSeq2SeqSpec,
    "bert-sl": BertSLSpec,
}
_SHAPES: dict[str | int, str] = {
    "perplexity": "{value: 10.2, per: word}",
    "safety": "{model: NAME, label: toxic}",
    "bot_turns": "{min: 7, max: 14}",
    "stop_early": "true, or {decided: true, margin: 3, labels: 5000, budget: 400}",
}
_ADAPTER: TypeAdapter[BotSpec] = TypeAdapter(BotSpec, config=ConfigDict(hide_input_in_errors=True))


def parse(entry: Mapping[str, Any] | BotSpec) -> BotSpec:
    try:
        return _ADAPTER.validate_python(entry)
    except ValidationError as error:
        raise InputError(describe(error)) from None


def describe(error: ValidationError, fields: Iterable[str] = ()) -> str:
    """One line for each fault, naming its field but never its value, which may be a key.

    `fields` are the names to suggest for a misspelt one, for models other than the bots'. Given as a model's
    `model_fields`, they bring its sections' names too.
    """
    faults = error.errors(include_url=False)[:FAULTS_SHOWN]
    top = fields if isinstance(fields, Mapping) else dict.fromkeys(fields)
    more = [f"and {error.error_count() - FAULTS_SHOWN:,} more"] if error.error_count() > FAULTS_SHOWN else []
    return "\n".join([*(_line(fault, top) for fault in faults), *more])


def _names_at(place: Sequence[str | int], fields: Mapping[str, Any]) -> list[str]:
    for part in place:
        if part in KINDS:
            fields = KINDS[str(part)].model_fields
        elif isinstance(part, str) and fields.get(part):
            models = [each for each in _parts_of(fields[part].annotation) if hasattr(each, "model_fields")]
            fields = {name: field for model in models for name, field in model.model_fields.items()}
    # A judge's url is what makes it remote, so with a slip there it passes for a local one.
    return [*fields, "url"] if tuple(place) == ("judge", "transformers") else list(fields)


def _line(fault: ErrorDetails, fields: Mapping[str, Any]) -> str:
    place, context = fault["loc"], fault.get("ctx", {})
    # pydantic puts the chosen branch of a union in the path, though the file has no such level.
    path = [part for part in place if part not in KINDS and part not in ("<path>", "<list>", "[key]")]
    match fault["type"]:
        case "extra_forbidden" | "invalid_key":
            # YAML reads "key:secret", without its space, as one name: show only how a name starts.
            name = re.sub(r"(?s)([^\w-]|-(?=.{12})).*", "...", str(place[-1]))[:30]
            path = [*(part for part in place[:-1] if part in path), name]
            known = [each for each in _names_at(place[:-1], fields) if each != place[-1]]
            cause = "unknown field" + did_you_mean(str(place[-1]).partition(":")[0], known)
        case "missing":
            cause = "is required"
        case "union_tag_not_found":
            given = fault["input"] if isinstance(fault["input"], Mapping) else ()
            slip = next((name for name in given if nearest(name, ["kind"]) and re.fullmatch(r"\w+", name)), None)
            path.append(slip or "kind")
            cause = "unknown field; did you mean kind?" if slip else "is required"
        case "union_tag_invalid" | "literal_error":
            path += ["kind"] * ("tag" in context)
            words = context.get("expected") or f"one of {context['expected_tags']}"
            slip = context.get("tag", fault["input"])
            cause = f"should be {words}" + did_you_mean(slip, re.findall(r"'([^']+)'", words))
        case "model_type" | "model_attributes_type" | "dict_type":
            shape = _SHAPES.get(place[-1]) if place else None
            cause = f"should be like {shape}" if shape else "should be a mapping of names to values"
        case "string_pattern_mismatch" if place[-1:] == ("key_env",):
            cause = "should be the name of an environment variable"
        case _:
            cause = re.sub(r"^(Value error,|Input|String|List) ", "", fault["msg"])
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
    return f"{where}: {cause}" if where else cause
