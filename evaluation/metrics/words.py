"""Text to words, in any script, with no dictionary. Case and punctuation are dropped."""

import re
import unicodedata
from functools import lru_cache

from evaluation.metrics.interface import Dialogue

VERSION = "1"

Words = tuple[str, ...]

# Thai and Lao, Myanmar, Khmer, then Japanese and Chinese: without spaces to go by, each character is a word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
# Matched against the characters' kinds, because `\w` would split a word at each of its combining marks.
_WORD = re.compile(r"sm*|l[lm]*(?:'l[lm]*)*")


def split(text: str) -> Words:
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return tuple(text[match.start() : match.end()] for match in _WORD.finditer("".join(map(_kind, text))))


def replies(dialogue: Dialogue) -> list[Words]:
    return [split(dialogue.messages[at]["content"]) for at in dialogue.turns]


@lru_cache(maxsize=8192)
def _kind(character: str) -> str:
    """l: a letter or digit. s: a word by itself, as an emoji is. m: a mark or joiner, part of what it follows."""
    category = unicodedata.category(character)
    if category[0] == "M" or character in "\u200c\u200d" or "\U0001f3fb" <= character <= "\U0001f3ff":  # skin tones
        return "m"
    if category[0] in "LN":
        return "s" if _UNSPACED.match(character) else "l"
    if category == "So":
        return "s"
    return "'" if character == "'" else " "
