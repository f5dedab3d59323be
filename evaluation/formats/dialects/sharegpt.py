"""ShareGPT: {"conversations": [{"from": "human", "value": "Hi!"}]}."""

from typing import Any

from evaluation.formats.faults import shown
from evaluation.records import InputError

_ROLES = {
    **dict.fromkeys(["human", "user"], "user"),
    **dict.fromkeys(["gpt", "chatgpt", "bing", "bard", "assistant", "model", "bot"], "assistant"),
    "system": "system",
}


def translate(item: dict[str, Any]) -> dict[str, Any]:
    rest = dict(item)
    turns = rest.pop("conversations")
    if not isinstance(turns, list) or not turns:
        raise InputError("'conversations' must be a list of one or more objects with 'from' and 'value'")
    messages = [_message(turn, number) for number, turn in enumerate(turns, 1)]
    if isinstance(rest.get("system"), str) and rest["system"]:
        messages.insert(0, {"role": "system", "content": rest.pop("system")})
    return rest | {"messages": messages}


def _message(turn: object, number: int) -> dict[str, Any]:
    if isinstance(turn, dict) and "role" in turn and "from" not in turn:
        return turn  # some tools put OpenAI's messages under ShareGPT's key
    if not isinstance(turn, dict) or not isinstance(turn.get("value"), str):
        raise InputError(f"message {number}: expected an object with 'from', and text for its 'value'")
    rest = dict(turn)
    speaker, content = rest.pop("from", None), rest.pop("value")
    if (role := _ROLES.get(str(speaker).strip().lower())) is None:
        raise InputError(f"message {number}: 'from' must be human, gpt or system, not {shown(speaker)}")
    message = {"role": role, "content": content}
    if any(rest.get(key) not in (None, value) for key, value in message.items()):
        raise InputError(f"message {number}: its 'role' or 'content' contradicts its 'from' and 'value'")
    return rest | message
