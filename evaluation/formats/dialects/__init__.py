"""Other tools' JSON. A further dialect is one module, and one line in the table below."""

from importlib import import_module
from typing import Any

# The key that marks a conversation -> a module whose `translate(item)` gives it in our format, with "messages".
DIALECTS = {
    "conversations": "sharegpt",
    "dialog": "parlai",
}


def translated(item: dict[str, Any]) -> dict[str, Any] | None:
    """None if it is in no dialect."""
    for key, module in DIALECTS.items():
        if key in item:
            ours: dict[str, Any] = import_module(f"{__name__}.{module}").translate(item)
            return ours
    return None
