"""Which parts of a text a release hides.

That depends on the text alone, so equal contexts stay equal. What the researcher redacts is known only by
fingerprints, which hold nobody's words once their chat is deleted.
"""

import hashlib
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from evaluation.release.spotting import LETTER, Span, is_distinctive, spotted

_WORD = re.compile(rf"(?:{LETTER}[\u0300-\u036f]*)+|[^\W_]")


class Phrase(NamedTuple):
    fingerprint: str
    words: int
    hint: int  # a few bits of its first word, so that few places need a fingerprint


def _plain(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()


def _hint(word: str) -> int:
    return zlib.crc32(word.encode()) % 4096


def literal(text: str) -> str:
    """A pattern for the text as a whole word or, if nothing else could look like it, anywhere and in any case."""
    return f"(?i:{re.escape(text)})" if is_distinctive(text) else f"(?<!{LETTER}){re.escape(text)}(?!{LETTER})"


class Masks:
    def __init__(self, salt: str, secrets: Iterable[str] = (), inherited: Iterable["Masks"] = ()) -> None:
        """`inherited` are those of the campaigns whose texts this one has copies of."""
        self._inherited = list(inherited)
        self._key = hashlib.sha256(f"release:{salt}".encode()).digest()
        self._secrets = re.compile("|".join(map(literal, sorted(set(secrets), key=len, reverse=True))) or "(?!)")
        self._phrases: dict[int, dict[int, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
        self._texts: dict[str, list[Span]] = defaultdict(list)
        self.masked = lru_cache(maxsize=256)(self._masked)  # a chosen candidate, a context, an answer: all recur

    def fingerprint(self, text: str) -> str:
        """Keyed, so that no reader of the release can test a guess against it."""
        return hashlib.blake2b(text.encode(), key=self._key, digest_size=16).hexdigest()

    def phrase(self, text: str) -> Phrase | None:
        """Its words in order, in any letter case and with anything between them. None if it has no word."""
        words = [_plain(word) for word in _WORD.findall(text)]
        return Phrase(self.fingerprint(" ".join(words)), len(words), _hint(words[0])) if words else None

    def hide_phrase(self, phrase: Phrase, kind: str = "removed") -> None:
        self._phrases[phrase.hint][phrase.words][phrase.fingerprint] = kind
        self.masked.cache_clear()

    def hide_in_text(self, fingerprint: str, spans: Iterable[Span]) -> None:
        self._texts[fingerprint].extend(spans)
        self.masked.cache_clear()

    def phrases_in(self, text: str) -> Iterator[tuple[str, Span]]:
        """Each with its fingerprint."""
        found = list(_WORD.finditer(text)) if self._phrases else []
        words = [_plain(word[0]) for word in found]
        for at, word in enumerate(words):
            for length, kinds in self._phrases.get(_hint(word), {}).items():
                if at + length <= len(words) and (key := self.fingerprint(" ".join(words[at : at + length]))) in kinds:
                    yield key, Span(found[at].start(), found[at + length - 1].end(), kinds[key])

    def known_spans(self, text: str) -> list[Span]:
        """Those that can't be told by their shape."""
        found = [span for _, span in self.phrases_in(text)]
        found += [Span(*secret.span(), "id") for secret in self._secrets.finditer(text)]
        found += self._texts.get(self.fingerprint(text), []) if self._texts else []
        return found + [span for masks in self._inherited for span in masks.known_spans(text)]

    def spans(self, text: str) -> list[Span]:
        """In order, with those that overlap joined."""
        found = [*spotted(text), *self.known_spans(text)]
        joined: list[Span] = []
        for span in sorted(found, key=lambda span: (span.start, -span.end, span.kind != "removed")):
            if joined and span.start < joined[-1].end:
                joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
            else:
                joined.append(span)
        return joined

    def pieces(self, text: str) -> list[tuple[str, str | None]]:
        """The whole text in parts, each with the kind of its mask or None."""
        pieces: list[tuple[str, str | None]] = []
        at = 0
        for start, end, kind in self.spans(text):
            pieces += [(text[at:start], None), (text[start:end], kind)]
            at = end
        return [piece for piece in (*pieces, (text[at:], None)) if piece[0]]

    def _masked(self, text: str) -> str:
        return "".join(f"[{kind}]" if kind else piece for piece, kind in self.pieces(text))

    def masked_apart(self, text: str) -> str:
        """For names and answers, which count as the same when they are equal."""
        masked = self.masked(text)
        return text if masked == text else f"{masked} #{self.fingerprint(text)[:10]}"

    def without_secrets(self, text: str) -> str:
        """For what the researcher wrote, where an address is theirs to publish."""
        for masks in self._inherited:  # a second opinion takes over its source's wording
            text = masks.without_secrets(text)
        return self._secrets.sub("[id]", text)
