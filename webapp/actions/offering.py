"""Making items of replies and conversations. Callers hold the campaign's lock."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any

from django.db.models import F, OuterRef, Subquery

from webapp.actions import pairs
from webapp.actions.scoring import order_as_they_end
from webapp.keys import key_of
from webapp.models import Campaign, Conversation, Item, Turn
from webapp.stages import OUTSIDE_SAMPLE, STAGES, rank_of

Place = tuple[Conversation, int | None]  # with no position, the whole conversation


def new_item(conversation: Conversation, position: int | None, raters: int, **fields: Any) -> Item:
    known = {"bot_id": conversation.bot_id, "rank": rank_of(conversation.stage, conversation.name), **fields}
    return Item(conversation=conversation, position=position, free_slots=raters, **known)


def offer(places: Collection[Place], raters: int, spared: int = 0, **fields: Any) -> None:
    """Make an item of each place, for participants to label."""
    Item.objects.bulk_create(
        new_item(row, at, raters, **fields)
        if at is None
        else new_item(row, at, raters - spared, spared=spared, **fields)
        for row, at in places
    )
    _link([row for row, _ in places], "conversation")


def _link(conversations: Iterable[Conversation], holder: str) -> None:
    item = Item.objects.filter(
        task=Item.Task.LABEL, position=OuterRef("position"), **{holder: OuterRef("conversation")}
    )
    turns = Turn.objects.filter(conversation__in={row.pk for row in conversations}, item=None, role="assistant")
    turns.update(item=Subquery(item.values("pk")[:1]))


def resize(campaign: Campaign, more: int) -> None:
    campaign.size += more
    Campaign.objects.filter(pk=campaign.pk).update(size=F("size") + more)


class Offer:
    """Finished conversations on their way to being labelled. Identical ones from different bots share their items."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self._holders: dict[Hashable, Conversation] = {}
        self._bots: dict[Hashable, set[int]] = {}
        self._places: list[Place] = []
        self._twins: list[Conversation] = []
        self._queues: dict[int, int] = {}  # a holder's, where it is another bot's

    def know(self, row: Conversation, key: Hashable) -> None:
        """One that has its items already."""
        self._holders[key] = row
        self._bots[key] = {row.bot_id}

    def add(self, row: Conversation, replies: list[int], key: Hashable | None) -> int:
        """`key` is equal where all the messages are. Returns how many items it needs of its own."""
        if row.stage == OUTSIDE_SAMPLE:
            return 0
        if key in self._holders and row.bot_id not in self._bots[key]:
            self._bots[key].add(row.bot_id)
            # Each bot's queue takes an equal part, or the shorter would run ahead, with few shared replies labelled.
            if key_of(row.name, row.bot_id) % len(self._bots[key]) == 0:
                self._queues[self._holders[key].pk] = row.bot_id
            row.same_as = self._holders[key]
            self._twins.append(row)
            return 0
        if key is not None and key not in self._holders:
            self.know(row, key)
        positions = [*replies, None] if self.campaign.questions_about(None) else replies
        self._places += [(row, position) for position in positions]
        return len(positions)

    def store(self) -> None:
        offer(self._places, self.campaign.rules.raters, self.campaign.spared_at_first)
        if self._twins:
            Conversation.objects.bulk_update(self._twins, ["same_as"])
            _link(self._twins, "conversation__twins")
            for bot in self.campaign.bots.filter(pk__in=set(self._queues.values()), rests_since=None):
                holders = [holder for holder, queue in self._queues.items() if queue == bot.pk]
                Item.objects.filter(conversation__in=holders).update(bot=bot)
        self._places, self._twins, self._queues = [], [], {}


def offer_answered(campaign: Campaign, context_ids: Collection[str]) -> None:
    """Offer a context's replies only when every bot that needs labels is through with it.

    Otherwise early participants would get only the quick bots, and a wait would announce a slow one.
    """
    conversations = Conversation.objects.filter(bot__in=campaign.bots.all(), name__in=context_ids, imported=False)
    replies = Turn.objects.filter(conversation__in=conversations).exclude(status=Turn.Status.GIVEN)
    replies = replies.annotate(rests_since=F("conversation__bot__rests_since")).select_related("conversation")
    turns = list(replies.order_by(F("rests_since").desc(nulls_first=True), "conversation__bot").defer("extra"))
    wanted = [turn for turn in turns if turn.conversation.stage <= (turn.rests_since or STAGES)]
    waiting = {turn.conversation.name for turn in wanted if turn.status == Turn.Status.PENDING}
    ready: list[Turn] = [turn for turn in turns if turn.has_text and turn.conversation.name not in waiting]
    if not (new := [turn for turn in ready if turn.item_id is None]):
        return
    if campaign.is_pairwise:
        pairs.offer_replies(campaign, ready)
    else:
        _offer_replies(campaign, ready)
    order_as_they_end(campaign, [(turn.conversation.bot_id, turn.conversation_id) for turn in new])


def _offer_replies(campaign: Campaign, turns: list[Turn]) -> None:
    replies, shared = Offer(campaign), 0
    for turn in sorted(turns, key=lambda turn: turn.item_id is None):
        row = turn.conversation
        # A person's words go, with their labels, if they withdraw. A bot's labels must not go with them.
        key = None if row.responder_id else (row.name, turn.text)
        if turn.item_id is None:
            needs_its_own = replies.add(row, [turn.position], key)
            if not needs_its_own and row.same_as_id is not None:
                shared += 1
        elif key and row.same_as_id is None:
            replies.know(row, key)
    replies.store()
    if shared:
        resize(campaign, -shared * campaign.items_per_static_reply)
