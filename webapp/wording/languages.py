"""A language's tag, its direction, and the texts that come with Turnmark for it."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from webapp.documents import read_document
from webapp.wording.messages import NOTICES, REFUSALS

TEXTS = ("consent", "instructions", "lesson")
SHIPPED = ("en", "ar")
# No looser than what a browser's Intl takes: a language, then perhaps a script, a region and a variant.
TAG = re.compile(r"[a-z]{2,3}(-(?P<script>[a-z]{4}))?(-([a-z]{2}|[0-9]{3}))?(-[a-z0-9]{5,8})?", re.I | re.ASCII)
RIGHT_TO_LEFT_LANGUAGES = {
    *("ar", "acm", "aeb", "apc", "arb", "ary", "arz", "azb", "bal", "ckb", "dv", "fa", "he", "iw", "ks", "nqo"),
    *("pes", "pnb", "prs", "ps", "rhg", "sd", "skr", "syr", "ug", "ur", "yi"),
}
RIGHT_TO_LEFT_SCRIPTS = {"adlm", "arab", "aran", "hebr", "nkoo", "rohg", "syrc", "thaa"}


def _tag(language: str) -> str:
    if not TAG.fullmatch(language := language.strip()):
        raise ValueError("should be a language tag, such as en, pt-BR or ar")
    return language


Language = Annotated[str, AfterValidator(_tag)]


def _primary(language: str) -> str:
    return language.lower().partition("-")[0]


def is_english(language: str) -> bool:
    return _primary(language) == "en"


def direction_of(language: str) -> str:
    tag = TAG.fullmatch(language)
    if tag and tag["script"]:
        return "rtl" if tag["script"].lower() in RIGHT_TO_LEFT_SCRIPTS else "ltr"
    return "rtl" if _primary(language) in RIGHT_TO_LEFT_LANGUAGES else "ltr"


def shipped_for(language: str) -> str:
    return _primary(language) if _primary(language) in SHIPPED else "en"


def built_in(language: str, for_pairs: bool = False) -> dict[str, Any]:
    """The three texts and every phrase; in English, unless a translation is shipped."""
    usual = _read(shipped_for(language))
    return usual | {"instructions": usual["comparing"]} if for_pairs else usual


@cache
def _read(shipped: str) -> dict[str, Any]:
    folder = Path(__file__).parent / shipped
    phrases = read_document(folder / "phrases.yaml")
    whole = phrases | NOTICES | REFUSALS if shipped == "en" else _read("en")["phrases"] | phrases
    texts = {name: (folder / f"{name}.md").read_text("utf-8").strip() for name in (*TEXTS, "comparing")}
    return texts | {"phrases": whole}
