"""What the researcher reads before a release: the texts with their masks, and what is redacted."""

from __future__ import annotations

from itertools import chain
from typing import Any, Literal

from django.core.paginator import Page
from django.db.models import Q
from pydantic import Field

from bots.specs import Text as Typed
from evaluation.release.masks import Masks
from webapp.models import Campaign
from webapp.models.releases import Redaction
from webapp.queries.browsing import PAGE_SIZE, Paging, page_of
from webapp.queries.masks import add_redactions, bare_masks, masks_of
from webapp.queries.texts import EVERY, RESPONSES, Text, texts_of


class Review(Paging):
    show: Literal["typed", "masked", "all"] = Field(
        "typed", description="What participants typed, whatever will be masked, or bots' replies and contexts too."
    )
    text: Typed | None = Field(None, max_length=500, description="It holds this, in any letter case.")


def texts_to_review(campaign: Campaign, review: Review) -> Page[Any]:
    masks, wanted = masks_of(campaign), (review.text or "").casefold()
    shown: list[Text] = []
    count = 0
    for text in texts_of(campaign, _by_people(campaign) if review.show == "typed" else EVERY):
        if wanted in text.text.casefold() and (review.show != "masked" or masks.masked(text.text) != text.text):
            if count < review.page * PAGE_SIZE:  # past the end, the last page is left
                shown = [*shown, text] if count % PAGE_SIZE else [text]
            count += 1
    wholes = dict(campaign.redactions.filter(kind=Redaction.Kind.MESSAGE).values_list("fingerprint", "pk"))
    page = page_of(range(count), review)  # type: ignore[arg-type]
    page.object_list = [_row(text, masks, wholes) for text in shown]
    return page


def _by_people(campaign: Campaign) -> Q:
    """In a copy from another campaign, a reply counts as a person's unless it is known to be a model's."""
    copied = Q(conversation__bot__spec__isnull=True, conversation__imported=False)
    if campaign.data_files.filter(purpose="conversations").exists():
        copied &= Q(conversation__bot__is_recheck=True)
    source = "conversation__origin__bot__spec"
    maybe_human = Q(**{f"{source}__isnull": True}) | Q(**{f"{source}__kind": "human"})
    chats = Q(conversation__participant__isnull=False) | Q(conversation__imported=True) | copied
    return Q(role="user") & chats | RESPONSES | Q(role="assistant") & copied & maybe_human


def _row(text: Text, masks: Masks, wholes: dict[str, int]) -> dict[str, Any]:
    fingerprint = masks.fingerprint(text.text)
    return {
        "id": f"{text.conversation}-{fingerprint}",
        **text._asdict(),
        "released": masks.masked(text.text),
        "pieces": [{"text": piece, "mask": kind} for piece, kind in masks.pieces(text.text)],
        "redaction": wholes.get(fingerprint),
    }


def redactions_of(campaign: Campaign) -> list[dict[str, Any]]:
    """Newest first. Their words are not stored, so each is looked up, and is null if no text holds it any more."""
    rows = list(campaign.redactions.exclude(kind=Redaction.Kind.TYPED_ID).order_by("-pk"))
    masks = bare_masks(campaign)
    add_redactions(masks, rows)
    missing = {(row.kind, row.fingerprint) for row in rows}
    words: dict[tuple[str, str], str] = {}
    likely = texts_of(campaign, conversations=Q(name__in={row.found_in for row in rows}))
    for text in chain(likely, texts_of(campaign)) if rows else ():
        found = {("phrase", key): text.text[span.start : span.end] for key, span in masks.phrases_in(text.text)}
        found["message", masks.fingerprint(text.text)] = text.text
        words |= {key: found[key] for key in missing.intersection(found)}
        missing.difference_update(found)
        if not missing:
            break
    return [{"id": row.pk, "kind": row.kind, "text": words.get((row.kind, row.fingerprint))} for row in rows]
