"""All that a campaign's release hides, beyond what has a telling shape."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

from django.db.models import Q

from bots import BotError
from evaluation.release.hiding import without_place
from evaluation.release.masks import Masks, Phrase, literal
from evaluation.release.spotting import Span, is_distinctive
from webapp.models import Campaign, Conversation, Item, Label
from webapp.models.participants import PAY
from webapp.models.releases import Redaction
from webapp.queries.endings import shared_code
from webapp.queries.judges import judge_of
from webapp.queries.pieces import pieces
from webapp.queries.texts import RESPONSES, texts_of


def bare_masks(campaign: Campaign) -> Masks:
    """For fingerprints. The salt is in the database, so redactions outlive a change of the secret key."""
    return Masks(campaign.code_salt)


def masks_of(campaign: Campaign) -> Masks:
    """With those of every campaign that its texts came through."""
    chain = [campaign]
    for each in chain:
        chain += [source for source in _sources(each) if source not in chain]
    return _own_masks(campaign, map(_own_masks, chain[1:]))


def _own_masks(campaign: Campaign, inherited: Iterable[Masks] = ()) -> Masks:
    masks = Masks(campaign.code_salt, filter(_is_no_word, _secrets(campaign)), inherited)
    codes = campaign.participants.values_list("code", flat=True).distinct()
    _hide_ids(masks, [*filter(_is_no_word, codes), *filter(is_distinctive, _imported_raters(campaign))])
    for fingerprint, places in typed_ids(campaign).items():
        masks.hide_in_text(fingerprint, [Span(start, end, "id") for start, end in places])
    add_redactions(masks, campaign.redactions.exclude(kind=Redaction.Kind.TYPED_ID))
    return masks


def _sources(campaign: Campaign) -> list[Campaign]:
    """Those whose texts it has copies of."""
    copies = Conversation.objects.filter(bot__in=campaign.bots.filter(spec__isnull=True), origin__isnull=False)
    return list(Campaign.objects.filter(pk__in=copies.values("origin__bot__campaign")).order_by("pk"))


def add_redactions(masks: Masks, redactions: Iterable[Redaction]) -> None:
    for row in redactions:
        if row.kind == Redaction.Kind.PHRASE:
            masks.hide_phrase(Phrase(row.fingerprint, *row.shape))
        else:
            masks.hide_in_text(row.fingerprint, [Span(start, end, "removed") for start, end in row.shape])


def typed_ids(campaign: Campaign) -> dict[str, set[tuple[int, int]]]:
    """By a text's fingerprint, where participants' ids are in it.

    An id may be as common as "Ann" or "42". Such a one is looked for only in its owner's chats and answers.
    """
    ids = dict(campaign.participants.exclude(external_id=None).values_list("pseudonym", "external_id"))
    found = _noted_places(campaign)  # read after the ids: whoever drops those notes their places first
    masks = bare_masks(campaign)
    _hide_ids(masks, (name for name in ids.values() if name and is_distinctive(name)))
    for text in texts_of(campaign, Q(conversation__participant__isnull=False) | RESPONSES) if ids else ():
        places = {(span.start, span.end) for _, span in masks.phrases_in(text.text)}
        for person in text.person, text.responder:
            own = (ids.get(person or "") or "").strip()
            if len(own) > 1 and own.casefold() in text.text.casefold():
                places.update(match.span() for match in re.finditer(literal(own), text.text, re.IGNORECASE))
        if places:
            found[masks.fingerprint(text.text)] |= places
    return found


def masked_in_copies(source: Campaign) -> Iterator[tuple[Campaign, dict[str, set[tuple[int, int]]]]]:
    """Each campaign with copies of its texts and, by a text's fingerprint there, the places that it would hide."""
    copies = Conversation.objects.filter(origin__bot__campaign=source)
    if not (holders := list(Campaign.objects.filter(pk__in=copies.values("bot__campaign")))):
        return
    masks = masks_of(source)
    for later in holders:
        keys, places = bare_masks(later), _noted_places(later)
        for text in texts_of(later):
            if spans := masks.known_spans(text.text):
                places[keys.fingerprint(text.text)].update((span.start, span.end) for span in spans)
        yield later, places


def _noted_places(campaign: Campaign) -> dict[str, set[tuple[int, int]]]:
    rows = campaign.redactions.filter(kind=Redaction.Kind.TYPED_ID).values_list("fingerprint", "shape")
    return defaultdict(set, {fingerprint: {(start, end) for start, end in shape} for fingerprint, shape in rows})


def _hide_ids(masks: Masks, ids: Iterable[str]) -> None:
    for phrase in filter(None, map(masks.phrase, ids)):
        masks.hide_phrase(phrase, "id")


def _is_no_word(secret: str) -> bool:
    """A code such as "done" is in chats by chance, and masking it there would only give it away."""
    return len(secret) > 4 and not (secret.isalpha() and secret[1:].islower() and len(secret) < 12)


def _secrets(campaign: Campaign) -> Iterator[str]:
    rules = campaign.rules
    yield from filter(None, (rules.study_id, rules.completion_code, rules.redirect))
    yield from (shared_code(campaign, ending) for ending in PAY)
    yield from (value for _, value in parse_qsl((rules.redirect or "").partition("?")[2]) if "{" not in value)
    for bot in filter(None, [*campaign.bots.filter(spec__isnull=False), judge_of(campaign)]):
        if url := (bot.spec or {}).get("url"):
            yield from (url, urlsplit(url).netloc)
        if without_place(bot.model) != bot.model:
            yield bot.model
        with suppress(BotError):  # a key that this server can't read was never sent anywhere by it
            yield bot.entry().get("key", "")


def _imported_raters(campaign: Campaign) -> set[str]:
    labels = Label.objects.filter(source=Label.Source.IMPORT).values_list("rater", flat=True).distinct()
    parts = pieces(Item.objects.all(), campaign.bots.all()) if campaign.imported_files.exists() else ()
    return {rater for items in parts for rater in labels.filter(item__in=items) if rater}
