"""ParlAI's world logs: {"dialog": [[act, act], ...]}, where an act has its speaker's "id" and a "text"."""

from typing import Any

from evaluation.formats.faults import shown
from evaluation.records import InputError

Act = dict[str, Any]
_OURS = ("role", "content", "labels")  # ParlAI's "labels" are a dataset's replies, not raters' answers


def translate(item: dict[str, Any]) -> dict[str, Any]:
    rest = dict(item)
    exchanges = rest.pop("dialog")
    if not isinstance(exchanges, list) or not all(isinstance(acts, list) and len(acts) <= 2 for acts in exchanges):
        raise InputError("'dialog' must be a list of exchanges, each a list of two objects with 'id' and 'text'")
    acts = [(side, act) for exchange in exchanges for side, act in enumerate(exchange)]
    for number, (_, act) in enumerate(acts, 1):
        if not isinstance(act, dict) or not isinstance(act.get("text"), str):
            raise InputError(f"message {number}: expected an object with 'id', and text for its 'text'")
    user, bot = _speakers(exchanges)
    messages = []
    for number, (side, act) in enumerate(acts, 1):
        if (speaker := act.get("id")) not in (user, bot):
            raise InputError(f"message {number}: {shown(speaker)} is a third speaker; a chat has two")
        is_bot = side == 1 if user == bot else speaker == bot
        others = {f"parlai_{key}" if key in _OURS else key: value for key, value in act.items() if key != "text"}
        messages.append(others | {"role": "assistant" if is_bot else "user", "content": act["text"]})
    return {"bot": bot} | rest | {"messages": messages}


def _speakers(exchanges: list[list[Act]]) -> tuple[object, object]:
    """The user's id and the bot's. ParlAI's worlds put the model second, but some logs name a human there."""
    pair = next((acts for acts in exchanges if len(acts) == 2), None)
    if pair is None:
        raise InputError("'dialog' has no exchange between two speakers, so there is no telling which is the bot")
    first, second = (act.get("id") for act in pair)
    return (second, first) if _is_human(second) and not _is_human(first) else (first, second)


def _is_human(speaker: object) -> bool:
    return "human" in str(speaker).lower()
