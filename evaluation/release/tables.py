"""The tables of a release. Their columns and types are the same for every campaign."""

from collections.abc import Collection, Iterator
from typing import IO, Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from evaluation.formats.labels import FURTHER_KEY, SHARED_KEY, SIMULATED_KEY, SSA, written_rule
from evaluation.formats.table.columns import PLACE, RIVAL
from evaluation.formats.table.flatten import flatten
from evaluation.records import PAIR_ANSWERS, Conversation, Label, Message

Row = dict[str, Any]

_ENDINGS = ("finished", "abandoned", "failed", "closed")
_GROUP_BYTES = 4_000_000
_TEXT, _TRUTH, _WHOLE, _NUMBER = pa.string(), pa.bool_(), pa.int64(), pa.float64()


def _field(name: str, kind: Any, about: str) -> Any:
    return pa.field(name, kind, metadata={"about": about})


_BOT = _field("bot", _TEXT, "The system that is judged.")
_CONVERSATION = _field("conversation", _TEXT, "With the bot, it identifies a row of the conversations.")
_CONTEXT = _field("context", _TEXT, "One user message as plain text, or else a JSON list of the messages so far.")
_SIMULATED = _field(SIMULATED_KEY, _TRUTH, "True if the campaign holds simulated labels.")
_LABEL = [
    _field("rater", _TEXT, "A pseudonym, or null if the rater is unknown."),
    _field("sensible", _TRUTH, "Whether the reply makes sense in its context. Null if that was not asked."),
    _field("specific", _TRUTH, "Whether it is specific to its context. A reply that is not sensible is not specific."),
    _field(FURTHER_KEY, _TEXT, "The answers to any other questions, as a JSON object."),
    _field("source", _TEXT, "person (given in this campaign), import (given elsewhere), simulation or model."),
    _field("seconds", _NUMBER, "How long the rater took."),
    _field("instructions", _TEXT, "The version of the instructions that the rater saw."),
    _field("excluded", _TEXT, "The rule by which the label does not count in the scores, or null if it does."),
]
_LABELS = pa.list_(pa.struct(_LABEL))
_PREFERENCE = [
    _LABEL[0],
    _field("outcome", _TEXT, "win, tie or loss, for the bot against its rival."),
    _field("side", _TEXT, "left or right: where the bot's reply or chat was shown. Null if that is not known."),
    *_LABEL[3:],
]
_RIVAL = pa.struct({"id": _TEXT, "bot": _TEXT, "messages": pa.list_(pa.struct({"role": _TEXT, "content": _TEXT}))})
_COMPARISONS = pa.list_(pa.struct({"rival": _RIVAL, "labels": pa.list_(pa.struct(_PREFERENCE))}))
_METRICS = pa.list_(pa.struct({"name": _TEXT, "value": _NUMBER}))
_CANDIDATE = {
    "text": _TEXT,
    "tokens": pa.list_(_WHOLE),
    "score": _NUMBER,
    "coherence": _NUMBER,
    "dropped": _TEXT,
    "thinking": _TEXT,
}
_GENERATION = pa.struct(
    dict.fromkeys(["seed", "dropped_turns"], _WHOLE)
    | dict.fromkeys(["revision", "precision", "thinking", "knowledge"], _TEXT)
    | dict.fromkeys(["cut_off", "names_itself", "recorded"], _TRUTH)
    | {"candidates": pa.list_(pa.struct(_CANDIDATE | dict.fromkeys(["finished", "stopped_early"], _TRUTH)))}
)
_MESSAGE = [
    _field("role", _TEXT, "system, user or assistant."),
    _field("content", _TEXT, "The text, with masks such as [email]."),
    _field("masked", _TEXT, "Null, or a code that is equal where the texts were equal before masking."),
    _field("labels", _LABELS, "The labels of this reply."),
    _field("generation", _GENERATION, "How a bot's reply was made: its seed, its model's revision, its candidates."),
    _field("automatic_metrics", _METRICS, "This reply's automatic scores."),
]
SCHEMAS = {
    "labels": pa.schema(
        [
            _BOT,
            _CONVERSATION,
            _field("turn", _WHOLE, "The reply's place among the messages, from 1. Null in a rating of a whole chat."),
            _CONTEXT,
            _field("reply", _TEXT, "The reply that is judged. Null in a rating of a whole chat."),
            *_LABEL,
            _field(SHARED_KEY, _TRUTH, "True if it repeats a label on another bot's identical reply, given only once."),
            _SIMULATED,
        ]
    ),
    "comparisons": pa.schema(
        [
            _BOT,
            _CONVERSATION,
            _field("turn", _WHOLE, "The last reply's place among the messages, from 1. Null if a user spoke last."),
            _CONTEXT,
            _field("reply", _TEXT, "The last reply. Null if a user spoke last: the context is then the whole chat."),
            _field("rival_bot", _TEXT, "The system that it was set beside."),
            _field("rival_conversation", _TEXT, "As conversation, for the rival."),
            _field("rival_turn", _WHOLE, "As turn, for the rival."),
            _field("rival_context", _TEXT, "A JSON list of the rival's messages so far, or null if they are the same."),
            _field("rival_reply", _TEXT, "As reply, for the rival."),
            *_PREFERENCE,
            _SIMULATED,
        ]
    ),
    "conversations": pa.schema(
        [
            _field("id", _TEXT, "Unique among one bot's conversations."),
            _BOT,
            _field("messages", pa.list_(pa.struct(_MESSAGE)), "The messages in order, each with its labels."),
            _field("ratings", _LABELS, "Labels of the whole conversation."),
            _field("comparisons", _COMPARISONS, "Rivals that it was set beside, with labels. Each pair is given once."),
            _field("stage", _WHOLE, "Which fifth of the work it was in. 0 if outside the sample; 1 if unknown."),
            _field("ending", _TEXT, "How a live chat ended: finished, abandoned, failed or closed."),
            _field("reference", _TEXT, "A person's reply in place of the last one."),
            _field("automatic_metrics", _METRICS, "The conversation's automatic scores."),
            _SIMULATED,
        ]
    ),
    "bots": pa.schema(
        [_BOT, _field("settings", _TEXT, "Its kind, model, prompt and decoding, as a JSON object."), _SIMULATED]
    ),
}


def about(field: Any) -> str:
    return field.metadata[b"about"].decode()


def conversation_row(record: Conversation, simulated: bool) -> Row:
    return {
        "id": record.id,
        "bot": record.bot,
        "messages": [_message(message) for message in record.messages],
        "ratings": [_label(rating) for rating in record.ratings],
        "comparisons": [
            {
                "rival": {"id": pair.rival.id, "bot": pair.rival.bot, "messages": pair.rival.chat()},
                "labels": [_label(label, PAIR_ANSWERS) for label in pair.labels],
            }
            for pair in record.comparisons
        ],
        "stage": record.stage,
        "ending": ending if (ending := record.extra.get("ending")) in _ENDINGS else None,
        "reference": _fitted(record.extra.get("reference"), _TEXT),
        "automatic_metrics": _metrics(record.extra),
        SIMULATED_KEY: simulated,
    }


def label_rows(record: Conversation, simulated: bool, shared: Collection[int | None]) -> Iterator[tuple[str, Row]]:
    """Each after its table's name. `shared` are the turns whose labels are repeats."""
    for place, labels, rival in flatten([record], has_pairs=True):
        start: Row = dict(zip(PLACE, place, strict=True))
        if rival:
            start |= zip(RIVAL, rival, strict=True)
        table, asked = ("comparisons", tuple(PAIR_ANSWERS)) if rival else ("labels", SSA)
        end = {SIMULATED_KEY: simulated} if rival else {SHARED_KEY: place[2] in shared, SIMULATED_KEY: simulated}
        yield from ((table, {**start, **_label(label, asked), **end}) for label in labels)


def bot_row(settings: dict[str, Any], simulated: bool) -> Row:
    return {"bot": settings["name"], "settings": orjson.dumps(settings).decode(), SIMULATED_KEY: simulated}


def _message(message: Message) -> Row:
    return {
        "role": message.role,
        "content": message.content,
        "masked": _fitted(message.extra.get("masked"), _TEXT),
        "labels": [_label(label) for label in message.labels],
        "generation": _fitted(message.extra.get("generation"), _GENERATION),
        "automatic_metrics": _metrics(message.extra),
    }


def _label(label: Label, asked: Collection[str] = SSA) -> Row:
    further = {question: answer for question, answer in label.answers.items() if question not in asked}
    return {
        "rater": label.rater,
        **{question: label.answers.get(question) for question in asked},
        FURTHER_KEY: orjson.dumps(further, option=orjson.OPT_SORT_KEYS).decode() if further else None,
        "source": label.source,
        "seconds": label.seconds,
        "instructions": label.instructions,
        "excluded": written_rule(label),
    }


def _metrics(extra: dict[str, Any]) -> list[Row]:
    return [{"name": name, "value": value} for name, value in extra.get("automatic_metrics", {}).items()]


def _fitted(value: Any, kind: Any) -> Any:
    """An imported file may hold anything under a known key. What is not of the column's type becomes null."""
    if value is None:
        return None
    if isinstance(kind, pa.StructType):
        return {part.name: _fitted(value.get(part.name), part.type) for part in kind} if type(value) is dict else None
    if isinstance(kind, pa.ListType):
        inner = kind.value_type
        return [_fitted(item, inner) for item in value] if type(value) is list else None
    if type(value) is int:
        return None if abs(value) >= 2**63 else value if kind == _WHOLE else float(value) if kind == _NUMBER else None
    return value if kind == {str: _TEXT, bool: _TRUTH, float: _NUMBER}.get(type(value)) else None


class Table:
    """Writes the same rows as JSON Lines and as Parquet, holding one row group at a time."""

    def __init__(self, name: str, jsonl: IO[bytes], parquet: IO[bytes]) -> None:
        self.jsonl, self.schema = jsonl, SCHEMAS[name]
        self.writer = pq.ParquetWriter(parquet, self.schema, write_statistics=False)
        self.group: list[Row] = []
        self.held = 0

    def add(self, row: Row) -> None:
        self.held += self.jsonl.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
        self.group.append(row)
        if self.held >= _GROUP_BYTES:
            self._write_group()

    def close(self) -> None:
        self._write_group()
        self.writer.close()

    def _write_group(self) -> None:
        if self.group:
            self.writer.write_table(pa.Table.from_pylist(self.group, self.schema))
        self.group, self.held = [], 0
