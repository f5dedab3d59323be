"""The bots' replies to a static campaign's contexts."""

import dataclasses
from collections import Counter
from typing import Any

from django.db.models import Q

import bots as bot_library
from bots.recorded import Context, context_key
from evaluation import records
from evaluation.records import InputError
from webapp import prepared
from webapp.actions.offering import new_item, offer_answered, resize
from webapp.actions.pairs import matches
from webapp.actions.storing import context_keys, store
from webapp.actions.writing import batches, writing
from webapp.definition import Rows, context_of
from webapp.models import Bot, Campaign, Conversation, Item, Job, Turn
from webapp.queries.bots import runnable_entry
from webapp.stages import OUTSIDE_SAMPLE, stages_of

INSTANT_REPLIES_IN_A_JOB = 200


def order_replies(campaign: Campaign, bots: list[Bot], contexts: Rows) -> None:
    """Give each bot a conversation for each context, and the jobs that will answer them."""
    # Answered in the order of dealing, so that a campaign stopped early has a random sample.
    by_id = {context["id"]: context for context in contexts}
    stages = stages_of(by_id, campaign.rules.sample)
    shuffled: Rows = [by_id[name] | {"stage": stage} for name, stage in stages.items()]
    pairs = len(list(matches(bots, campaign.rules.opponents)))
    items_each = pairs if campaign.is_pairwise else len(bots) * campaign.items_per_static_reply
    with writing(campaign.pk):
        resize(campaign, items_each * sum(stage != OUTSIDE_SAMPLE for stage in stages.values()))
    recorded = {bot: _recorded_replies(bot, contexts) for bot in bots if bot.kind == "recorded"}
    for batch in batches(shuffled, INSTANT_REPLIES_IN_A_JOB):
        with writing(campaign.pk):
            for bot in bots:
                _add_conversations(bot, batch, recorded.get(bot))
            offer_answered(campaign, [context["id"] for context in batch])


def _recorded_replies(bot: Bot, contexts: Rows) -> dict[str, str]:
    """Looked up now, so that a missing reply refuses the campaign. A repeated context takes its replies in turn."""
    recording = bot_library.load(runnable_entry(bot))
    replies, seen = {}, Counter[Context]()
    for context in contexts:
        key = context_key(messages := context_of(context["messages"]))
        seen[key] += 1
        try:
            replies[context["id"]] = recording.reply(messages, seed=seen[key] - 1).text
        except bot_library.BotError:
            raise InputError(f"{bot.name}: its replies have none for the context {context['id']!r}") from None
    return replies


def _add_conversations(bot: Bot, contexts: Rows, recorded: dict[str, str] | None) -> None:
    if bot.is_human:  # nobody is paid to write what nobody will label
        contexts = [context for context in contexts if context["stage"] != OUTSIDE_SAMPLE]
        if empty := next((each for each in contexts if not context_key(context_of(each["messages"]))), None):
            raise InputError(f"{bot.name}: the context {empty['id']!r} has no message for a person to answer")
    conversations = [
        records.Conversation(
            [records.Message(**message) for message in context_of(context["messages"])],  # type: ignore[arg-type]
            context["id"],
            bot.name,
            stage=context["stage"],
        )
        for context in contexts
    ]
    rows = store(bot.campaign, conversations)
    turns = Turn.objects.bulk_create(
        Turn(
            conversation=row,
            position=len(record.messages),
            role="assistant",
            context_key=context_keys(record.messages)[-1],
            **(_as_recorded(recorded[row.name], bot) if recorded else {"status": Turn.Status.PENDING}),
        )
        for row, record in zip(rows, conversations, strict=True)
    )
    if bot.is_human:
        Item.objects.bulk_create(new_item(turn.conversation, turn.position, 1, task=Item.Task.WRITE) for turn in turns)
    elif not recorded:
        _order(bot, [turn.pk for turn in turns])


def _as_recorded(text: str, bot: Bot) -> dict[str, Any]:
    named = bot.is_named_in(text)
    extra = {"generation": {"recorded": True, "names_itself": named}}
    return {"text": text, "status": Turn.Status.GENERATED, "names_itself": named, "extra": extra}


def _order(bot: Bot, turn_ids: list[int]) -> None:
    groups = batches(turn_ids, INSTANT_REPLIES_IN_A_JOB if bot.kind == "generic" else 1)
    Job.objects.bulk_create(Job(bot=bot, kind=Job.Kind.STATIC_REPLIES, payload={"turns": ids}) for ids in groups)


def order_again(bot: Bot) -> None:
    """Discard a bot's replies, which nobody has seen, and have them generated again."""
    replies = Turn.objects.filter(conversation__bot=bot).exclude(status=Turn.Status.GIVEN)
    replies.update(status=Turn.Status.PENDING, text="", item=None, extra=None, cut_off=False, names_itself=False)
    twins = Conversation.objects.filter(Q(bot=bot) | Q(same_as__bot=bot), same_as__isnull=False)
    resize(bot.campaign, twins.update(same_as=None) * bot.campaign.items_per_static_reply)
    Item.objects.filter(Q(conversation__bot=bot) | Q(rival__bot=bot)).delete()
    bot.scores.all().delete()
    bot.conversations.update(ending=Conversation.Ending.NONE)
    _order(bot, list(replies.order_by("pk").values_list("pk", flat=True)))


def fill(turn: Turn, reply: bot_library.Reply, bot: Bot, pasted: bool = False) -> None:
    generation = dataclasses.asdict(reply)
    turn.text = generation.pop("text")
    turn.status, turn.cut_off = Turn.Status.GENERATED, reply.cut_off
    turn.extra = {"generation": generation} | ({"pasted": True} if pasted else {})
    turn.names_itself = generation["names_itself"] = bot.is_named_in(reply.text)
    prepared.save(turn, "text", "status", "cut_off", "extra", "names_itself")


def store_replies(job: Job, replies: dict[int, bot_library.Reply]) -> None:
    turns = _turns(job)
    for turn in turns:
        fill(turn, replies[turn.pk], job.bot)
    offer_answered(job.bot.campaign, [turn.conversation.name for turn in turns])


def give_up(job: Job) -> None:
    turns = _turns(job)
    _mark(turns, Turn.Status.FAILED, Conversation.Ending.FAILED)
    offer_answered(job.bot.campaign, [turn.conversation.name for turn in turns])


def take_up_again(job: Job) -> None:
    _mark(_turns(job), Turn.Status.PENDING, Conversation.Ending.NONE)


def _turns(job: Job) -> list[Turn]:
    return list(Turn.objects.filter(pk__in=job.payload["turns"]).select_related("conversation"))


def _mark(turns: list[Turn], status: str, ending: str) -> None:
    Turn.objects.filter(pk__in=[turn.pk for turn in turns]).update(status=status)
    Conversation.objects.filter(pk__in=[turn.conversation_id for turn in turns]).update(ending=ending)
