"""Finding what a typing slip was meant to be."""

import difflib
from collections.abc import Iterable


def nearest(word: object, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    if not isinstance(word, str):
        return None
    return next(iter(difflib.get_close_matches(word[:100].strip().lower(), list(known), 1, cutoff)), None)


def did_you_mean(word: object, known: Iterable[str]) -> str:
    """The end of a message, or nothing. It never repeats the word, which may be a key."""
    return f"; did you mean {near}?" if (near := nearest(word, known)) else ""
