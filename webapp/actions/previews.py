"""A small, short-lived twin of a campaign. It runs the real participant's page, and nothing done there reaches back."""

from datetime import timedelta

from django.utils import timezone

from evaluation import records
from webapp.actions.campaigns import set_status
from webapp.actions.hidden import building
from webapp.actions.offering import new_item
from webapp.actions.storing import store
from webapp.actions.wording import revise
from webapp.actions.writing import ConflictError, writing
from webapp.definition import pool_of
from webapp.models import Campaign, Conversation, Item, Turn
from webapp.models.labels import TURNS_THEN_WHOLE
from webapp.queries.chats import live_bots
from webapp.queries.records import records_of
from webapp.queries.wording import own_texts
from webapp.spec import CHECK_FIELDS

ITEMS, WRITTEN_REPLIES = 10, 2
BOT_FIELDS = ("name", "spec", "sealed_key", "by_operator", "reply_seconds")
RULES = {"completion_code": "PREVIEW", "marketplace": "none", "stop_early": {}, "stop_when_settled": False}
RULES |= dict.fromkeys(("id_parameter", "study_id", "redirect"))
LIFETIME = timedelta(hours=2)


def create_preview(original: Campaign) -> Campaign:
    fields = {"name": original.name, "kind": original.kind, "stored_rules": original.stored_rules | RULES}
    with building(original.owner, extra_seconds=original.extra_seconds, **fields) as preview, writing(preview.pk):
        for bot in live_bots(original):
            if original.is_interactive or bot.is_human:
                preview.bots.create(**{field: getattr(bot, field) for field in BOT_FIELDS})
        if not original.is_interactive:
            preview.size = _offer_sample(original, preview)
        for file in original.data_files.filter(
            purpose__in=[*CHECK_FIELDS, *map(pool_of, preview.bots.values_list("name", flat=True))]
        ):
            preview.data_files.create(purpose=file.purpose, conversations=file.conversations)
        revise(preview, own_texts(original))
        preview.status, preview.purge_at = Campaign.Status.DRAFT, timezone.now() + LIFETIME
        preview.save()
    set_status(preview, Campaign.Status.OPEN)
    return preview


def _offer_sample(original: Campaign, preview: Campaign) -> int:
    items = Item.objects.filter(bot__campaign=original, conversation__imported=False)
    items = items.order_by("rank", "conversation", TURNS_THEN_WHOLE)
    unwritten = list(items.filter(task=Item.Task.WRITE, conversation__responder=None).reverse()[:WRITTEN_REPLIES])
    sample = [*unwritten, *items.exclude(task=Item.Task.WRITE)[:ITEMS]]
    if not sample:
        raise ConflictError("No reply is ready to show yet.")
    ids = {item.conversation_id for item in sample} | {item.rival_id for item in sample if item.rival_id}
    originals = list(Conversation.objects.filter(pk__in=ids))
    unlabelled = [
        records.Conversation([records.Message(m.role, m.content) for m in record.messages], record.id, record.bot)
        for record in records_of(originals)
    ]
    copies = {row.pk: copy for row, copy in zip(originals, store(preview, unlabelled), strict=True)}
    for pk, copy in copies.items():  # so that a withdrawal reaches them
        Conversation.objects.filter(pk=copy.pk).update(origin=pk)
    for item in sample:
        copy, rival = copies[item.conversation_id], copies.get(item.rival_id or 0)
        raters = 1 if item in unwritten else preview.rules.raters
        new_item(copy, item.position, raters, task=item.task, rival=rival).save()
        if item in unwritten:
            copy.turns.create(position=item.position or 0, role="assistant", status=Turn.Status.PENDING)
    return len(sample)
