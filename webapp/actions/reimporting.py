"""A file that is imported again: skipped if it is read the same way, and otherwise a correction."""

import hashlib
import json
import secrets
from typing import BinaryIO

from evaluation.formats import is_table
from evaluation.formats.mapping import Mapping
from webapp.actions.hidden import hidden_slug
from webapp.actions.writing import ConflictError
from webapp.models import Campaign, Conversation, Item

_OF_CONTENT = 48  # a digest's first characters depend only on the file, and the rest on its mapping too
_REPLACED = "replaced-"


def digest_of(stream: BinaryIO, name: str, mapping: Mapping) -> str:
    digest: str = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    stream.seek(0)
    said = [mapping.meanings if is_table(name) else (), mapping.bot]
    if not any(said):
        return digest
    return digest[:_OF_CONTENT] + hashlib.sha256(json.dumps(said).encode()).hexdigest()[_OF_CONTENT:]


def corrected_files(names: dict[str, str], known: set[str]) -> list[str]:
    """Of files by digest, those that were imported with another mapping.

    A label does not remember its file, so a correction replaces all imports, and needs all their files.
    """
    earlier = {digest[:_OF_CONTENT] for digest in known if not digest.startswith(_REPLACED)}
    corrected = [name for digest, name in names.items() if digest not in known and digest[:_OF_CONTENT] in earlier]
    if corrected and earlier.difference(digest[:_OF_CONTENT] for digest in names):
        raise ConflictError(
            f"{corrected[0]} was imported before with another mapping, and its labels are now among other files'. "
            "Give all of the campaign's files in one import to replace them, or import into a new campaign."
        )
    return corrected


def discard_imports(target: Campaign, staging: Campaign) -> None:
    """In the caller's transaction, hand them to the staging campaign, which is deleted later and in batches."""
    coming = set(staging.bots.values_list("name", flat=True))
    for bot in target.bots.all():
        imported = bot.conversations.filter(imported=True)
        if not imported.exists():
            continue
        own = bot.conversations.filter(imported=False)
        if own.filter(name__in=Conversation.objects.filter(bot__campaign=staging, bot__name=bot.name).values("name")):
            raise ConflictError(f"This site collects the labels of some of {bot.name}'s conversations in these files.")
        discard = staging.bots.create(name=hidden_slug())
        bot.scores.exclude(conversation__in=own).update(bot=discard)
        Item.objects.filter(conversation__in=imported).update(bot=discard)
        imported.update(bot=discard)
        if bot.spec is None and bot.name not in coming and not own.exists():
            target.bots.filter(pk=bot.pk).update(campaign=staging, name=hidden_slug())
    # The rows stay, since a report or an export that is under way notices an import by their number.
    for pk in list(target.imported_files.values_list("pk", flat=True)):
        target.imported_files.filter(pk=pk).update(digest=_REPLACED + secrets.token_hex(12))
    asked = sorted(question.name for question in target.rules.questions)
    Campaign.objects.filter(pk=target.pk).update(further_questions=asked)
