from typing import Any

from django.db.models import QuerySet

from bots import BotError
from evaluation.records import Chat, InputError
from webapp import prepared, reach
from webapp.definition import pool_of, replies_of
from webapp.models import Bot, DataFile, Turn
from webapp.queries.chats import messages_of


def runnable_entry(bot: Bot) -> dict[str, Any]:
    """What `bots.load` needs to run the bot on this machine."""
    entry = bot.entry()
    if bot.kind == "recorded":
        entry["replies"] = bot.campaign.data_files.get(purpose=replies_of(bot.name)).conversations
    return entry


def pool_file(bot: Bot) -> int | None:
    """The id of the texts that came with it. None where it uses its model's."""
    return bot.campaign.data_files.filter(purpose=pool_of(bot.name)).values_list("pk", flat=True).first()


def pool_texts(file: int) -> tuple[str, ...]:
    return tuple(DataFile.objects.get(pk=file).conversations)


def located(bot: Bot, entry: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The entry with its models found on this machine, and the addresses that it is held to."""
    if bot.by_operator:
        return reach.with_models(entry, reach.any_model), []
    try:
        addresses = reach.public_addresses(entry["url"]) if bot.kind == "openai" else []
        return reach.with_models(entry, reach.confined_model), addresses
    except InputError as error:
        raise BotError(str(error), retry=True) from None


def is_frozen(bot: Bot) -> bool:
    """Once a participant has been shown it, or it has labels, it must stay the same bot."""
    conversations = bot.conversations
    return (
        conversations.filter(imported=True).exists()
        or conversations.filter(participant__isnull=False).exists()
        or conversations.filter(assignments__isnull=False).exists()
        or conversations.filter(same_as__assignments__isnull=False).exists()
        or conversations.filter(rival_items__assignments__isnull=False).exists()
    )


def prompts_for(turn_ids: list[int]) -> dict[int, tuple[str, Chat]]:
    """For each pending turn, its conversation's name and the messages before it."""
    prompts = {}
    for pk in turn_ids:
        for conversation, name, position in _place_of(pk):
            earlier = messages_of(conversation)[:position]
            prompts[pk] = name, [{"role": role, "content": text} for _, _, role, text in earlier]
    return prompts


@prepared.rows
def _place_of(turn: int) -> QuerySet[Turn, tuple[int, str, int]]:
    return Turn.objects.filter(pk=turn).values_list("conversation", "conversation__name", "position")


def reference_for(bot: Bot) -> list[Chat]:
    return [row["messages"] for row in bot.campaign.data_files.get(purpose="reference").conversations]
