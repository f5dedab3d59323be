"""Loading labelled conversations: all of them, or none."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Subquery

from evaluation import records
from evaluation.formats import dataset
from evaluation.formats.faults import in_file
from evaluation.formats.labelled import bot_name, read_labelled
from evaluation.formats.labels import SIMULATED_KEY
from evaluation.formats.mapping import AS_IT_IS, Mapping
from evaluation.merging import merged
from evaluation.records import InputError
from webapp.actions.hidden import building, hidden_slug, reveal
from webapp.actions.imported_pairs import EARLIER, Key, Pair, Waiting, add_pairs
from webapp.actions.reimporting import corrected_files, digest_of, discard_imports
from webapp.actions.releases import hand_down_masks
from webapp.actions.storing import bots_named, store
from webapp.actions.writing import ConflictError, batches, writing
from webapp.definition import UNNAMED_BOT
from webapp.models import Bot, Campaign, Conversation, ImportedFile, Item, Score
from webapp.models.campaigns import RECHECK_PREFIX
from webapp.queries.campaigns import visible_to
from webapp.queries.records import as_records, has_pairs, records_of
from webapp.release_spec import Manifest
from webapp.spec import CampaignName, validated

LABELS_IN_A_BATCH, PAIRS_IN_A_BATCH = 4000, 400
# A table has no other way to say that a bot only holds copies of an earlier campaign's replies.
_RECHECK = re.compile(RECHECK_PREFIX + r"[A-Za-z0-9_-]+")


@dataclass
class Imported:
    conversations: int = 0
    labels: int = 0  # of pairs and whole chats too
    skipped_files: list[str] = field(default_factory=list)  # imported before
    replaced_files: list[str] = field(default_factory=list)  # imported before, with another mapping


def import_files(
    owner: User, slug: str, files: Iterable[tuple[BinaryIO, str]], mapping: Mapping = AS_IT_IS
) -> Imported:
    """Add to the owner's campaign of that slug, or make it."""
    validated(CampaignName, {"slug": slug})
    target = visible_to(owner).filter(slug=slug).first()
    if target is None and Campaign.objects.filter(slug=slug).exists():
        raise ConflictError(f"The campaign {slug} belongs to another researcher.")
    known = _digests(target)
    readings = [(stream, name, digest_of(stream, name, mapping)) for stream, name in files]
    result = Imported(replaced_files=corrected_files({digest: name for _, name, digest in readings}, known))
    kept = None if result.replaced_files else target  # the campaign whose imports are added to
    with building(owner, name=slug, kind=Campaign.Kind.STATIC) as staging, Waiting() as pairs:
        if kept and has_pairs(kept):
            _wait_again(kept, pairs)
        for stream, name, digest in readings:
            if digest in _digests(kept) | _digests(staging):
                result.skipped_files.append(name)
                continue
            if name.lower().endswith(".zip"):
                _take_manifest(staging, stream, name, is_first=target is None and not _digests(staging))
            for batch in _in_batches(read_labelled(stream, name, mapping, UNNAMED_BOT), digest, result):
                pairs.add_those_of(batch.values(), name)
                _stage(staging, kept, batch, name)
            with writing():
                staging.imported_files.create(digest=digest)
        for waiting in batches(pairs, PAIRS_IN_A_BATCH) if result.conversations else ():
            add_pairs(staging, waiting, _sides_of(staging, kept, waiting))
        _mark_rechecks(staging)
        if target is None:
            reveal(staging, slug, Campaign.Status.CLOSED)
        else:
            if kept is None:
                hand_down_masks(target)  # its conversations are about to go, and their copies stay
            _move(staging, target, known, is_afresh=kept is None)
    return result


def _take_manifest(staging: Campaign, stream: BinaryIO, name: str, is_first: bool) -> None:
    """A new campaign is scored as the first dataset was. One that exists keeps its own rules."""
    with in_file(name):
        content = dataset.manifest(stream)
        with in_file(dataset.MANIFEST):
            manifest = validated(Manifest, content)
        if manifest.is_sequential and not is_first:
            raise InputError(
                "its campaign could stop early, and the intervals must allow for that; "
                "import it into a new campaign, before any other file"
            )
    staging.simulated |= manifest.simulated
    staging.stored_rules = staging.stored_rules or manifest.rules.model_dump()
    with writing(staging.pk):
        rests = {bot_name(bot.name or UNNAMED_BOT): bot.rests_since for bot in manifest.bots}
        bots_named(staging, rests)
        if is_first:
            staging.is_sequential, staging.looks_taken = manifest.is_sequential, manifest.looks_taken
            for bot, look in rests.items():
                staging.bots.filter(name=bot).update(rests_since=look)


def _mark_rechecks(staging: Campaign) -> None:
    if ids := [bot.pk for bot in staging.bots.all() if _RECHECK.fullmatch(bot.name)]:
        pairs = Item.objects.filter(rival__bot__campaign=staging).values_list("conversation__bot", "rival__bot")
        paired = {bot for pair in pairs.distinct() for bot in pair}
        with writing(staging.pk):
            staging.bots.filter(pk__in=set(ids) - paired).update(is_recheck=True)


def _wait_again(target: Campaign, pairs: Waiting) -> None:
    """Its imported pairs are all stored anew, so none is left pointing at a conversation that gets replaced."""
    compared = Item.objects.filter(rival__bot__campaign=target, rival__imported=True)
    for ids in batches(sorted(set(compared.values_list("conversation", flat=True)))):
        pairs.add_those_of(as_records(Conversation.objects.filter(pk__in=ids), with_extra=False).values(), EARLIER)


def _sides_of(staging: Campaign, target: Campaign | None, pairs: list[Pair]) -> dict[Key, Conversation]:
    """Stores those that are known only as rivals."""
    sides: dict[Key, records.Conversation] = {}
    files: dict[str, dict[Key, records.Conversation]] = defaultdict(dict)
    for pair in pairs:
        for side in pair.sides:
            side.line = pair.line
            if sides.setdefault((side.bot, side.id), side) is side:
                files[pair.file][side.bot, side.id] = side
    staged = _stored(staging, sides)
    for name, batch in files.items():
        if missing := {key: side for key, side in batch.items() if key not in staged}:
            _stage(staging, target, missing, name)
    rows = _stored(staging, sides)
    said = dict(zip(rows, map(_said, records_of(rows.values())), strict=True))
    for pair in pairs:
        for side in pair.sides:
            if _said(side) != said[side.bot, side.id]:
                raise InputError(
                    f"{pair.where}: {side.bot}'s conversation {side.id!r} has other messages elsewhere than in its "
                    "pair; give different chats different ids"
                )
    return rows


def _said(record: records.Conversation) -> list[tuple[str, str]]:
    return [(message.role, message.content.strip()) for message in record.messages]


def _digests(campaign: Campaign | None) -> set[str]:
    return set(campaign.imported_files.values_list("digest", flat=True)) if campaign else set()


def _in_batches(
    conversations: Iterable[records.Conversation], digest: str, result: Imported
) -> Iterator[dict[Key, records.Conversation]]:
    batch: dict[Key, records.Conversation] = {}
    rows = 0
    for record in conversations:
        record.id = record.id or f"{digest[:8]}-{record.line}"
        if (record.bot, record.id) in batch or rows > LABELS_IN_A_BATCH:
            yield batch
            batch, rows = {}, 0
        batch[record.bot, record.id] = record
        labels = len(record.all_labels())
        rows += labels + len(record.messages) + 1
        result.conversations += 1
        result.labels += labels
    yield batch


def _stored(campaign: Campaign | None, batch: dict[Key, records.Conversation]) -> dict[Key, Conversation]:
    if campaign is None:
        return {}
    rows = Conversation.objects.filter(bot__in=campaign.bots.all(), name__in={name for _, name in batch})
    return {key: row for row in rows.select_related("bot") if (key := (row.bot.name, row.name)) in batch}


def _stage(staging: Campaign, target: Campaign | None, batch: dict[Key, records.Conversation], name: str) -> None:
    """Store the batch, each conversation joined with any earlier account of it."""
    staged = _stored(staging, batch)
    earlier = list((_stored(target, batch) | staged).values())
    for row, old in zip(earlier, records_of(earlier), strict=True):
        new = batch[old.bot, old.id]
        try:
            if not row.imported:
                raise InputError("this site collects its labels; import into a new campaign")
            batch[old.bot, old.id] = merged(old, new)
        except InputError as error:
            where = f"{name}: line {new.line}"
            raise InputError(f"{where}: {old.bot} already has a conversation {old.id!r}, and {error}") from None
    labels = [label for record in batch.values() for label in record.all_labels()]
    questions = {question for record in batch.values() for question in record.questions()} - {"sensible", "specific"}
    staging.further_questions = sorted({*staging.further_questions, *questions})
    staging.simulated |= any(label.source == "simulation" for label in labels)
    staging.simulated |= True in [record.extra.pop(SIMULATED_KEY, None) for record in batch.values()]
    with writing(staging.pk):
        Conversation.objects.filter(pk__in=[row.pk for row in staged.values()]).delete()
        store(staging, list(batch.values()), imported=True)


def _move(staging: Campaign, target: Campaign, known: set[str], is_afresh: bool) -> None:
    with writing(target.pk):
        if _digests(target) != known or not Campaign.objects.filter(pk=target.pk, purge_at=None).exists():
            raise ConflictError("The campaign changed during the import, so nothing was added. Try again.")
        bots = list(staging.bots.all())
        if is_afresh:
            discard_imports(target, staging)
        for bot in bots:
            twin = target.bots.filter(name=bot.name).first()
            if twin is None:
                staging.bots.filter(pk=bot.pk).update(campaign=target)
                continue
            replaced = twin.conversations.filter(Exists(bot.conversations.filter(name=OuterRef("name"))), imported=True)
            # Handed to the staging campaign, which is deleted later and in batches.
            discard = staging.bots.create(name=hidden_slug())
            Score.objects.filter(conversation__in=replaced).update(conversation=_successor("conversation", bot))
            Conversation.objects.filter(origin__in=replaced).update(origin=_successor("origin", bot))
            Item.objects.filter(conversation__in=replaced).update(bot=discard)
            replaced.update(bot=discard)
            bot.conversations.update(bot=twin)
            Item.objects.filter(bot=bot).update(bot=twin)
        ImportedFile.objects.filter(campaign=staging).update(campaign=target)
        target.refresh_from_db()
        target.simulated |= staging.simulated
        target.further_questions = sorted({*target.further_questions, *staging.further_questions})
        target.save()


def _successor(field: str, bot: Bot) -> Subquery:
    """That bot's conversation with the same name as the one in a row's field."""
    name = Subquery(Conversation.objects.filter(pk=OuterRef(OuterRef(field))).values("name")[:1])
    return Subquery(bot.conversations.filter(name=name).values("pk")[:1])
