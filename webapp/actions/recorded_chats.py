"""Offering conversations that took place elsewhere."""

from collections import defaultdict

from evaluation import records
from evaluation.records import replies_in
from webapp.actions import pairs
from webapp.actions.offering import Offer, resize
from webapp.actions.scoring import order_as_they_end
from webapp.actions.storing import context_keys, store
from webapp.actions.writing import batches, writing
from webapp.definition import Rows
from webapp.models import Campaign, Conversation, Turn
from webapp.stages import stages_of


def offer_recorded(campaign: Campaign, chats: Rows) -> None:
    names = defaultdict(list)
    for chat in chats:
        names[chat["bot"]].append(chat["id"])
    stages = {bot: stages_of(ids, campaign.rules.sample) for bot, ids in names.items()}
    offer = Offer(campaign)
    for batch in batches(chats):
        with writing(campaign.pk):
            stored = _stored(campaign, batch, stages)
            if not campaign.is_pairwise:
                resize(campaign, sum(_add(offer, row, record) for row, record in stored.items()))
                offer.store()
    for rounds in batches(pairs.rounds_of(campaign) if campaign.is_pairwise else []):
        with writing(campaign.pk):
            resize(campaign, pairs.offer_rounds(campaign, rounds))


def _stored(
    campaign: Campaign, chats: Rows, stages: dict[str, dict[str, int]]
) -> dict[Conversation, records.Conversation]:
    conversations = [
        records.Conversation(
            [records.Message(**message) for message in chat["messages"]],
            chat["id"],
            chat["bot"],
            stage=stages[chat["bot"]][chat["id"]],
        )
        for chat in chats
    ]
    rows = store(campaign, conversations)
    if "origin" in chats[0]:
        for row, chat in zip(rows, chats, strict=True):
            row.origin_id = chat["origin"]
        Conversation.objects.bulk_update(rows, ["origin"])
    _flag_named(campaign, [row.pk for row in rows])
    order_as_they_end(campaign, [(row.bot_id, row.pk) for row in rows])
    return dict(zip(rows, conversations, strict=True))


def _add(offer: Offer, row: Conversation, record: records.Conversation) -> int:
    """A copy goes if its writer withdraws, so it shares no labels. Positions differ if only one has a system prompt."""
    replies = replies_in(record.chat())
    return offer.add(row, replies, None if row.origin_id else (context_keys(record.messages)[-1], *replies))


def _flag_named(campaign: Campaign, conversation_ids: list[int]) -> None:
    bots = campaign.bots.in_bulk()
    turns = Turn.objects.filter(conversation__in=conversation_ids, role="assistant")
    rows = turns.values_list("pk", "conversation__bot", "text")
    named = [pk for pk, bot_id, text in rows if bots[bot_id].is_named_in(text)]
    Turn.objects.filter(pk__in=named).update(names_itself=True, extra={"generation": {"names_itself": True}})
