"""Making a dataset, and changing what it says and hides."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

from django.db.models import Q

from evaluation.records import InputError
from webapp.actions.snapshots import one_moment
from webapp.actions.writing import ConflictError, batches, writing
from webapp.models import Campaign
from webapp.models.releases import Redaction, Release
from webapp.queries.campaigns import listed
from webapp.queries.masks import bare_masks, masked_in_copies, typed_ids
from webapp.queries.releases import details_of, write_release
from webapp.queries.texts import texts_of
from webapp.release_spec import MOST_REDACTIONS, Details
from webapp.spec import validated

CHUNK = 1 << 18


def released_zip(campaign: Campaign) -> Iterator[bytes]:
    """Made whole before the first chunk, so that a fault is an error and not half a file."""
    with ExitStack() as unless_made:
        try:
            spool = unless_made.enter_context(tempfile.TemporaryFile())
            with one_moment():
                if (current := listed().filter(pk=campaign.pk).first()) is None:
                    raise ConflictError("The campaign was deleted.")
                write_release(current, spool)
            spool.seek(0)
        except OSError as error:
            raise InputError(f"The dataset could not be made in the temporary folder (TMPDIR): {error}.") from None
        unless_made.pop_all()
    return _chunks(spool)


def _chunks(spool: IO[bytes]) -> Iterator[bytes]:
    with spool:
        yield from iter(lambda: spool.read(CHUNK), b"")


def describe(campaign: Campaign, changes: dict[str, Any]) -> Details:
    with writing(campaign.pk):
        details = validated(Details, details_of(campaign).model_dump() | changes)
        Release.objects.update_or_create(campaign=campaign, defaults={"details": details.model_dump()})
    return details


def redact_phrase(campaign: Campaign, words: str) -> Redaction:
    masks = bare_masks(campaign)
    if (phrase := masks.phrase(words)) is None:
        raise InputError("phrase: should have a letter or a digit in it")
    masks.hide_phrase(phrase)
    # Accepting a misspelt one would let the researcher believe that something was hidden.
    text = next((text for text in texts_of(campaign) if any(masks.phrases_in(text.text))), None)
    if text is None:
        raise InputError("phrase: no message or answer has these whole words in this order")
    return _add(campaign, Redaction.Kind.PHRASE, phrase.fingerprint, [phrase.words, phrase.hint], text.name)


def redact_message(campaign: Campaign, text_id: str) -> Redaction:
    conversation, fingerprint = text_id.split("-")
    masks = bare_masks(campaign)
    for text in texts_of(campaign, conversations=Q(pk=int(conversation))):
        if masks.fingerprint(text.text) == fingerprint:
            return _add(campaign, Redaction.Kind.MESSAGE, fingerprint, [[0, len(text.text)]], text.name)
    raise InputError("message: this campaign has no such text now")


def _add(campaign: Campaign, kind: str, fingerprint: str, shape: list[Any], found_in: str) -> Redaction:
    with writing(campaign.pk):
        defaults = {"shape": shape, "found_in": found_in}
        row, _ = campaign.redactions.get_or_create(kind=kind, fingerprint=fingerprint, defaults=defaults)
        if campaign.redactions.exclude(kind=Redaction.Kind.TYPED_ID).count() > MOST_REDACTIONS:
            raise ConflictError(f"A campaign can have at most {MOST_REDACTIONS:,} redactions.")
    return row


def undo(redaction: Redaction) -> None:
    with writing(redaction.campaign_id):
        redaction.delete()


def remember_typed_ids(campaign: Campaign) -> None:
    """Note where ids were typed, so that they stay masked once the ids are dropped. It reads every chat."""
    _note(campaign, typed_ids(campaign))


def hand_down_masks(campaign: Campaign) -> None:
    """Before it is deleted: copies of its texts outlive it, and what it hid in them must stay hidden."""
    for later, places in masked_in_copies(campaign):
        _note(later, places)


def _note(campaign: Campaign, found: dict[str, set[tuple[int, int]]]) -> None:
    for batch in batches(found.items()):
        rows = [
            Redaction(campaign=campaign, kind=Redaction.Kind.TYPED_ID, fingerprint=fingerprint, shape=sorted(places))
            for fingerprint, places in batch
        ]
        with writing(campaign.pk):
            Redaction.objects.bulk_create(
                rows, update_conflicts=True, update_fields=["shape"], unique_fields=["campaign", "kind", "fingerprint"]
            )
