"""Conversations to and from JSON objects."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

import orjson

from evaluation.formats import dialects, limits, values
from evaluation.formats.faults import shown
from evaluation.formats.labels import (
    check_rival,
    one_per_rater,
    parse_label,
    parse_preference,
    parse_rating,
    written_rule,
)
from evaluation.records import Comparison, Conversation, InputError, Label, Message, Role, storable

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_TEXT_PARTS = ("text", "input_text", "output_text")


def parse_conversation(item: object, line: int) -> Conversation:
    if not isinstance(item, dict):
        raise InputError(f"a conversation must be an object with 'messages', not {shown(item)}")
    fields, extra = _split(item, ("id", "bot", "messages", "ratings", "comparisons"))
    if "messages" not in fields and (translated := dialects.translated(item)):
        return parse_conversation(translated, line)
    messages = fields.get("messages")
    if not isinstance(messages, list) or not messages:
        raise InputError("a conversation needs 'messages', a list of one or more objects with 'role' and 'content'")
    conversation = Conversation(
        messages=_each(messages, parse_message, "message"),
        id=values.name(fields.get("id"), "id"),
        bot=values.name(fields.get("bot"), "bot", limits.BOT_CHARACTERS),
        ratings=_labels(fields.get("ratings"), parse_rating, "rating"),
        extra=extra,
        line=line,
    )
    if not values.missing(pairs := fields.get("comparisons")):
        if not isinstance(pairs, list):
            raise InputError(f"'comparisons' must be a list, not {shown(pairs)}")
        conversation.comparisons = _each(pairs, partial(_comparison, conversation.bot), "comparison")
    return conversation


def name_from(texts: object) -> str:
    """For a conversation that is known only by what was said in it."""
    return hashlib.sha256(orjson.dumps(texts)).hexdigest()[:16]


def _comparison(bot: str | None, item: object) -> Comparison:
    fields = _split(item, ("rival", "labels"))[0] if isinstance(item, dict) else {}
    if not isinstance(fields.get("rival"), dict):
        raise InputError("expected an object with 'labels', and a 'rival' that has a 'bot' and 'messages'")
    try:
        rival = parse_conversation(_split(fields["rival"], ("id", "bot", "messages"))[0], 0)
    except InputError as error:
        raise InputError(f"in 'rival': {error}") from None
    check_rival(bot, rival.bot)
    rival.id = rival.id or name_from(rival.chat())
    return Comparison(rival.bare(), _labels(fields.get("labels"), parse_preference, "label"))


def parse_message(item: object) -> Message:
    if not isinstance(item, dict):
        raise InputError(f"expected an object with 'role' and 'content', not {shown(item)}")
    fields, extra = _split(item, ("role", "content", "labels"))
    given = fields.get("role")
    role = _ROLES.get(given.strip().lower()) if isinstance(given, str) else None
    if role is None:
        raise InputError(f"'role' must be system, developer, user or assistant, not {shown(given)}")
    labels = _labels(fields.get("labels"), parse_label, "label")
    if labels and role != "assistant":
        raise InputError(f"only assistant messages have labels, and this is a {role} message")
    return Message(role, storable(_content(fields.get("content"), extra)), labels, extra)


def as_object(conversation: Conversation) -> dict[str, Any]:
    item: dict[str, Any] = {}
    if conversation.id is not None:
        item["id"] = conversation.id
    if conversation.bot is not None:
        item["bot"] = conversation.bot
    item["messages"] = [_message_object(message) for message in conversation.messages]
    if conversation.ratings:
        item["ratings"] = [_label_object(rating) for rating in conversation.ratings]
    if conversation.comparisons:
        item["comparisons"] = [
            {"rival": as_object(pair.rival), "labels": [_label_object(label) for label in pair.labels]}
            for pair in conversation.comparisons
        ]
    return item | conversation.extra


def _split(item: dict[Any, Any], known: tuple[str, ...]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Part the known keys, in any letter case, from the others."""
    fields, extra = {}, {}
    for key, value in item.items():
        field = key if key in known else str(key).strip().lower()
        if key in known or (field in known and field not in item and field not in fields):
            fields[field] = value
        else:
            extra[key] = value
    return fields, values.free_form(extra) if extra else extra


def _each(items: list[Any], parse: Callable[[object], Any], noun: str) -> list[Any]:
    parsed = []
    for number, item in enumerate(items, 1):
        try:
            parsed.append(parse(item))
        except InputError as error:
            raise InputError(f"{noun} {number}: {error}") from None
    return parsed


def _labels(items: object, parse: Callable[[object], Label], noun: str) -> list[Label]:
    if values.missing(items):
        return []
    if not isinstance(items, list):
        raise InputError(f"'{noun}s' must be a list, not {shown(items)}")
    return one_per_rater(enumerate(_each(items, parse, noun), 1), f"{noun}s")


def _content(content: object, extra: dict[str, Any]) -> str:
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(_each(content, _part, "part"))
    if content is None and isinstance(extra.get("refusal"), str):
        return extra["refusal"]  # what the user saw
    if content is None and (extra.get("tool_calls") or extra.get("function_call")):
        raise InputError("a tool call has no text to show; remove tool calls and their results")
    if content is None:
        raise InputError("'content' is missing or null; for an empty message write \"\"")
    raise InputError(f"'content' must be text, not {shown(content)}")


def _part(part: object) -> str:
    if isinstance(part, str):
        return part
    kind = part.get("type", "text") if isinstance(part, dict) else part
    if isinstance(part, dict) and kind in (*_TEXT_PARTS, "refusal"):
        text = part.get("refusal" if kind == "refusal" else "text")
        if isinstance(text, str):
            return text
        raise InputError(f"'text' must be text, not {shown(text)}")
    raise InputError(f"only text can be read, not {shown(kind)}")


def _message_object(message: Message) -> dict[str, Any]:
    item = {"role": message.role, "content": message.content, **message.extra}
    if message.labels:
        item["labels"] = [_label_object(label) for label in message.labels]
    return item


def _label_object(label: Label) -> dict[str, Any]:
    item: dict[str, Any] = {"rater": label.rater, **label.answers, "source": label.source}
    if label.rater is None:
        del item["rater"]
    if label.seconds is not None:
        item["seconds"] = label.seconds
    if label.instructions is not None:
        item["instructions"] = label.instructions
    if label.excluded is not None:
        item["excluded"] = written_rule(label)
    return item
