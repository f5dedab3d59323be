"""Writing conversation records as rows."""

from collections.abc import Iterable
from typing import Any

from evaluation import records
from evaluation.records import InputError
from webapp.keys import key_of
from webapp.models import Bot, Campaign, Conversation, Item, Label, Turn
from webapp.queries.records import SCORES_KEY, VERSIONS_KEY

MOST_IMPORTED_BOTS = 500  # a report compares every two


def context_keys(messages: Iterable[records.Message]) -> list[int]:
    """For each position, and for the one after the last, a key of what was said before it."""
    keys = [0]
    for message in messages:
        # System prompts are part of a bot, and bots that differ in them still share the context.
        # In a released dataset, texts that only their masks made equal have different codes.
        said = (message.content, code) if (code := message.extra.get("masked")) else (message.content,)
        keys.append(keys[-1] if message.role == "system" else key_of(keys[-1], message.role, *said))
    return keys


def bots_named(campaign: Campaign, names: Iterable[str]) -> dict[str, Bot]:
    """The campaign's bots, adding those that are known only by their turns."""
    bots = {bot.name: bot for bot in campaign.bots.all()}
    for name in names:
        if name not in bots:
            if len(bots) == MOST_IMPORTED_BOTS:
                raise InputError(
                    f"A campaign holds at most {MOST_IMPORTED_BOTS} bots. Is the bot column the right one?"
                )
            bots[name] = campaign.bots.create(name=name)
    return bots


def store(campaign: Campaign, conversations: list[records.Conversation], imported: bool = False) -> list[Conversation]:
    """Add new conversations, each with an id and a bot, and their labels. Their pairs are for `store_pairs`."""
    bots = bots_named(campaign, (str(record.bot) for record in conversations))
    rows = Conversation.objects.bulk_create(_row(record, bots[str(record.bot)], imported) for record in conversations)
    labelled: dict[tuple[int, int | None], tuple[Item, list[records.Label]]] = {}
    for row, record in zip(rows, conversations, strict=True):
        places = [(None, record.ratings), *((at, message.labels) for at, message in enumerate(record.messages))]
        for position, labels in places:
            if labels:
                labelled[row.pk, position] = Item(conversation_id=row.pk, bot_id=row.bot_id, position=position), labels
    Item.objects.bulk_create(item for item, _ in labelled.values())
    Label.objects.bulk_create(_label(label, item) for item, labels in labelled.values() for label in labels)
    turns = []
    for row, record in zip(rows, conversations, strict=True):
        for position, (message, key) in enumerate(zip(record.messages, context_keys(record.messages), strict=False)):
            generation = message.extra.get("generation")
            flags = generation if isinstance(generation, dict) else {}
            turns.append(
                Turn(
                    conversation_id=row.pk,
                    position=position,
                    role=message.role,
                    text=message.content,
                    item_id=labelled[row.pk, position][0].pk if message.labels else None,
                    context_key=key,
                    text_key=key_of(message.content) if message.labels else 0,
                    cut_off=flags.get("cut_off") is True,
                    names_itself=flags.get("names_itself") is True,
                    extra=_kept(message.extra) or None,
                )
            )
    Turn.objects.bulk_create(turns)
    return rows


def store_pairs(pairs: dict[tuple[Conversation, Conversation], list[records.Label]]) -> None:
    items = Item.objects.bulk_create(
        Item(task=Item.Task.COMPARE, conversation=own, rival=rival, bot_id=own.bot_id) for own, rival in pairs
    )
    Label.objects.bulk_create(
        _label(label, item) for item, labels in zip(items, pairs.values(), strict=True) for label in labels
    )


def _kept(extra: dict[str, Any]) -> dict[str, Any]:
    """An export's scores are not read back, or they would pass for this campaign's own."""
    return {key: value for key, value in extra.items() if key not in (SCORES_KEY, VERSIONS_KEY)}


def _row(record: records.Conversation, bot: Bot, imported: bool) -> Conversation:
    extra = _kept(record.extra)
    ending = extra.pop("ending") if extra.get("ending") in Conversation.Ending.values else Conversation.Ending.NONE
    row = Conversation(bot_id=bot.pk, name=str(record.id), ending=ending, imported=imported, extra=extra or None)
    if record.stage is not None:
        row.stage = record.stage
    return row


def _label(label: records.Label, item: Item) -> Label:
    return Label(
        item_id=item.pk,
        rater=label.rater,
        answers=label.answers,
        source=label.source,
        seconds=label.seconds,
        instructions=label.instructions,
        excluded=label.excluded,
    )
