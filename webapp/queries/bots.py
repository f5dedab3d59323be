from typing import Any

from bots import BotError
from evaluation.records import Chat, InputError
from webapp import reach
from webapp.definition import replies_of
from webapp.models import Bot, Turn


def runnable_entry(bot: Bot) -> dict[str, Any]:
    """What `bots.load` needs to run the bot on this machine."""
    entry = bot.entry()
    if bot.kind == "recorded":
        entry["replies"] = bot.campaign.data_files.get(purpose=replies_of(bot.name)).conversations
    return entry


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
    )


def prompts_for(turn_ids: list[int]) -> dict[int, tuple[str, Chat]]:
    """For each pending turn, its conversation's name and the messages before it."""
    pending = {
        conversation: (pk, name)
        for pk, conversation, name in Turn.objects.filter(pk__in=turn_ids).values_list(
            "pk", "conversation", "conversation__name"
        )
    }
    prompts: dict[int, tuple[str, Chat]] = {pk: (name, []) for pk, name in pending.values()}
    earlier = (
        Turn.objects.filter(conversation__in=pending).exclude(pk__in=turn_ids).order_by("conversation", "position")
    )
    for conversation, role, text in earlier.values_list("conversation", "role", "text"):
        prompts[pending[conversation][0]][1].append({"role": role, "content": text})
    return prompts


def reference_for(bot: Bot) -> list[Chat]:
    return [row["messages"] for row in bot.campaign.data_files.get(purpose="reference").conversations]
