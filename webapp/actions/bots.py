"""Changing a bot."""

from typing import Any

from bots.specs import NamedSpec, parse
from evaluation.records import InputError
from webapp.actions.creating import configured
from webapp.actions.jobs import order_perplexity
from webapp.actions.pacing import order_warm_ups
from webapp.actions.static_replies import order_again
from webapp.actions.writing import ConflictError, writing
from webapp.models import Bot, Campaign
from webapp.queries.bots import is_frozen
from webapp.spec import validated

# These don't change what a bot says, so they may be changed after it has been labelled.
OPERATIONAL = {"key", "concurrency", "timeout", "perplexity", "replies_each", "wait_minutes"}
ADDRESSES = {"url", "model", "safety", "reranker"}
AT_CREATION = ("knowledge", "replies", "checkpoints")


def change_bot(stale: Bot, changes: dict[str, Any]) -> Bot:
    """A change to what the bot says discards the replies that it has given."""
    if stale.kind in ("imported", "recorded"):
        return _state_perplexity(stale, changes)
    if fixed := [name for name in AT_CREATION if changes.get(name)]:
        raise InputError(f"{fixed[0]}: this is given when a campaign is made")
    before = stale.entry()
    if changes.get("url", before.get("url")) != before.get("url"):
        before.pop("key", None)  # or whoever can edit a bot could send its key anywhere
    entry = parse(before | changes)
    if (entry.name, entry.kind) != (stale.name, stale.kind):
        raise InputError("A bot's name and kind can't be changed.")
    changed = {name for name, value in entry.model_dump().items() if value != before.get(name)} - {*AT_CREATION}
    stale.by_operator &= not changed & ADDRESSES and "key_env" not in changed
    configured(stale, entry)
    with writing(stale.campaign_id):
        bot = Bot.objects.select_related("campaign").get(pk=stale.pk)
        bot.spec, bot.sealed_key, bot.by_operator = stale.spec, stale.sealed_key, stale.by_operator
        bot.stated_perplexity = stale.stated_perplexity
        if changed - OPERATIONAL:
            if is_frozen(bot):
                raise ConflictError(f"{bot.name} has met participants, so its settings are frozen. Copy the campaign.")
            _start_over(bot)
        bot.save()
    return bot


def _state_perplexity(bot: Bot, changes: dict[str, Any]) -> Bot:
    if set(changes) != {"perplexity"}:
        raise ConflictError("This bot's replies came from a file, so only its perplexity can be set.")
    bot.stated_perplexity = validated(NamedSpec, changes).model_dump()["perplexity"]
    with writing():
        bot.save(update_fields=["stated_perplexity"])
    return bot


def _start_over(bot: Bot) -> None:
    campaign = bot.campaign
    bot.jobs.all().delete()
    bot.failures.all().delete()
    bot.perplexity = bot.reply_seconds = None
    bot.failed_chats_in_a_row = 0
    bot.save()
    order_perplexity(bot)
    if not campaign.is_interactive:
        order_again(bot)
    elif campaign.status != Campaign.Status.DRAFT:
        order_warm_ups(campaign)
