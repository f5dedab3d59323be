"""The bots' replies to a static campaign's contexts."""

import dataclasses
from collections.abc import Collection
from typing import Any

import bots as bot_library
from evaluation import records
from evaluation.records import InputError
from webapp import prepared
from webapp.actions.scoring import order_as_they_end
from webapp.actions.storing import context_keys, offer, store
from webapp.actions.writing import batches, writing
from webapp.definition import Rows, context_of
from webapp.keys import key_of
from webapp.models import Bot, Campaign, Conversation, Job, Turn
from webapp.queries.bots import runnable_entry

INSTANT_REPLIES_IN_A_JOB = 200


def order_replies(campaign: Campaign, bots: list[Bot], contexts: Rows) -> None:
    """Give each bot a conversation for each context, and the jobs that will answer them."""
    # Answered in the order of dealing, so that a campaign stopped early has a random sample.
    shuffled = sorted(contexts, key=lambda context: key_of(context["id"]))
    recorded = {bot: _recorded_replies(bot, shuffled) for bot in bots if bot.kind == "recorded"}
    for batch in batches(shuffled, INSTANT_REPLIES_IN_A_JOB):
        with writing(campaign.pk):
            for bot in bots:
                _add_conversations(bot, batch, recorded.get(bot))
            offer_answered(campaign, [context["id"] for context in batch])


def _recorded_replies(bot: Bot, contexts: Rows) -> dict[str, str]:
    """Looked up now, so that a missing reply refuses the campaign."""
    recording = bot_library.load(runnable_entry(bot))
    replies = {}
    for context in contexts:
        try:
            replies[context["id"]] = recording.reply(context_of(context["messages"])).text
        except bot_library.BotError:
            raise InputError(f"{bot.name}: its replies have none for the context {context['id']!r}") from None
    return replies


def _add_conversations(bot: Bot, contexts: Rows, recorded: dict[str, str] | None) -> None:
    conversations = [
        records.Conversation([records.Message(**m) for m in context_of(context["messages"])], context["id"], bot.name)  # type: ignore[arg-type]
        for context in contexts
    ]
    turns = Turn.objects.bulk_create(
        Turn(
            conversation=row,
            position=len(record.messages),
            role="assistant",
            context_key=context_keys(record.messages)[-1],
            **(_as_recorded(recorded[row.name], bot) if recorded else {"status": Turn.Status.PENDING}),
        )
        for row, record in zip(store(bot.campaign, conversations), conversations, strict=True)
    )
    if not recorded:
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
    bot.items.all().delete()
    bot.scores.all().delete()
    bot.conversations.update(ending=Conversation.Ending.NONE)
    _order(bot, list(replies.order_by("pk").values_list("pk", flat=True)))


def offer_answered(campaign: Campaign, context_ids: Collection[str]) -> None:
    """Offer a context's replies only when every bot is through with it.

    Otherwise early participants would get only the quick bots, and a wait would announce a slow one.
    """
    conversations = Conversation.objects.filter(bot__in=campaign.bots.all(), name__in=context_ids, imported=False)
    replies = Turn.objects.filter(conversation__in=conversations, item=None).exclude(status=Turn.Status.GIVEN)
    turns = list(replies.select_related("conversation").defer("extra"))
    waiting = {turn.conversation.name for turn in turns if turn.status == Turn.Status.PENDING}
    ready = [turn for turn in turns if turn.has_text and turn.conversation.name not in waiting]
    if ready:
        offer_finished(campaign, {turn.conversation: [turn.position] for turn in ready})


def offer_finished(campaign: Campaign, replies: dict[Conversation, list[int]]) -> int:
    """Have whole conversations' replies labelled and scored. Returns how many items that makes."""
    whole = [None] if campaign.questions_about(None) else []
    places = [(row, position) for row, positions in replies.items() for position in (*positions, *whole)]
    offer(places, campaign.rules.raters)
    order_as_they_end(campaign, [(row.bot_id, row.pk) for row in replies])
    return len(places)


def fill(turn: Turn, reply: bot_library.Reply, bot: Bot) -> None:
    generation = dataclasses.asdict(reply)
    turn.text = generation.pop("text")
    turn.status, turn.cut_off, turn.extra = Turn.Status.GENERATED, reply.cut_off, {"generation": generation}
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
