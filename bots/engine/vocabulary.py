"""Text to tokens and back, such that what people write stays text even if it spells a control token."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from bots.engine import thinking
from evaluation.records import storable

BREAK = "\0"  # no token spans it; storable text has none of its own


class Vocabulary:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        added = tokenizer.added_tokens_decoder
        template = str(tokenizer.chat_template or "")
        special = {id for id, token in added.items() if token.special} | set(tokenizer.all_special_ids)
        self.controls = special | {
            id for id, token in added.items() if token.content.strip() and token.content in template
        }
        spellings = {id: tokenizer.convert_ids_to_tokens(id) for id in self.controls}
        self._unspoken = {id for id in special if spellings[id] not in (thinking.OPEN, thinking.CLOSE)}
        folded = [_folded(text or "")[0] for text in spellings.values()]
        choices = "|".join(re.escape(text) for text in folded if len(text) > 1)
        self._control_start = re.compile(f"(?={choices or '(?!)'})")

        # What the tokenizer puts around a text, such as a start token.
        bare, whole = self.encode("a"), tokenizer.encode("a")
        start = next(at for at in range(len(whole)) if whole[at : at + len(bare)] == bare)
        self.head: list[int] = whole[:start]
        self.tail: list[int] = whole[start + len(bare) :]

    def escape(self, text: str) -> str:
        """Put a break inside anything that would be read as a control token."""
        folded, places = _folded(text)
        cuts = [places[match.start()] + 1 for match in self._control_start.finditer(folded)]
        return BREAK.join(text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True))

    def encode(self, text: str) -> list[int]:
        return self.encode_each([text])[0]

    def encode_each(self, texts: list[str]) -> list[list[int]]:
        """In one call to the tokenizer, which is much quicker than one for each."""
        parts = [text.split(BREAK) for text in texts]
        flat = [part for group in parts for part in group]
        pieces = iter(self.tokenizer(flat, add_special_tokens=False, verbose=False)["input_ids"] if flat else [])
        return [[id for _ in group for id in next(pieces)] for group in parts]

    def decode(self, ids: list[int]) -> str:
        spoken = [id for id in ids if id not in self._unspoken]
        return storable(self.tokenizer.decode(spoken, clean_up_tokenization_spaces=False))

    def line_breaks(self) -> set[int]:
        """Every token with a line break in it."""
        ids = list(self.tokenizer.get_vocab().values())
        texts = self.tokenizer.batch_decode([[id] for id in ids], clean_up_tokenization_spaces=False)
        return {id for id, text in zip(ids, texts, strict=True) if "\n" in text}

    @cached_property
    def fingerprint(self) -> str:
        """Equal for tokenizers with the same tokens that split a sample of text in the same way."""
        sample = self.encode("Hello there!  I'd pay 1234.50 for CAFÉ crème,\nwouldn't you? 你好 🙂")
        return hashlib.sha256(json.dumps([sorted(self.tokenizer.get_vocab().items()), sample]).encode()).hexdigest()[
            :16
        ]


def _folded(text: str) -> tuple[str, Sequence[int]]:
    """The text as some tokenizers see it, look-alikes made plain and unprintables gone, and each letter's place."""
    if text.isascii() and text.isprintable():
        return text, range(len(text))
    places = [at for at, letter in enumerate(text) if letter.isprintable()]
    return "".join(unicodedata.normalize("NFKC", text[at])[0] for at in places), places
