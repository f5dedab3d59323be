"""The Meena paper's filter for cross-turn repetition. The paper gives no threshold; these two are ours."""

import re

from bots.interface import Candidate
from evaluation.records import Chat

STRETCH = 6  # words in a row that are shared with an earlier turn
WHOLE_TURN = 3  # words in a reply that is all of an earlier turn; "yes" and "me too" may recur

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese: a character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~¡¿\u2010-\u205e\u3001-\u303f！，：；？]")


def flag_repetition(candidates: list[Candidate], messages: Chat) -> None:
    turns = {_words(message["content"]) for message in messages if message["role"] != "system"}
    stretches = {stretch for turn in turns for stretch in _stretches(turn)}
    for candidate in candidates:
        words = _words(candidate.text)
        if (len(words) >= WHOLE_TURN and words in turns) or not stretches.isdisjoint(_stretches(words)):
            candidate.dropped = "repetition"


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_PUNCTUATION.sub("", text.casefold())))


def _stretches(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [words[start : start + STRETCH] for start in range(len(words) - STRETCH + 1)]
