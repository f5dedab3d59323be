"""Setting replies, or whole chats, side by side. Callers hold the campaign's lock."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from webapp.keys import key_of
from webapp.models import Campaign, Conversation, Item, Turn
from webapp.queries.chats import live_bots
from webapp.stages import OUTSIDE_SAMPLE, rank_of


def matches[T](players: Sequence[T], opponents: int, seed: int = 0) -> Iterator[tuple[T, T]]:
    """Each meets its neighbours in a shuffled ring: all the others, if there are no more than `opponents`."""
    ring, size = random.Random(seed).sample(players, len(players)), len(players)
    for gap in range(1, (size if size - 1 <= opponents else opponents) // 2 + 1):
        for at in range(gap if 2 * gap == size else size):
            yield ring[at], ring[(at + gap) % size]


def _pair(campaign: Campaign, first: Conversation, second: Conversation, rank: int, are_same: bool = False) -> Item:
    """A person's words come first, where dealing looks for them. One look settles two identical replies."""
    conversation, rival = (second, first) if second.responder_id else (first, second)
    spared = campaign.rules.raters - 1 if are_same else 0
    slots = {"free_slots": campaign.rules.raters - spared, "spared": spared}
    return Item(task=Item.Task.COMPARE, conversation=conversation, rival=rival, bot_id=first.bot_id, rank=rank, **slots)


def offer_replies(campaign: Campaign, turns: list[Turn]) -> None:
    """The pairs that these contexts lack. They follow from each one's name, so a late reply finds its own."""
    by_context: dict[str, dict[int, Turn]] = defaultdict(dict)
    for turn in turns:
        if turn.conversation.stage != OUTSIDE_SAMPLE:
            by_context[turn.conversation.name][turn.conversation.bot_id] = turn
    existing = Item.objects.filter(conversation__in=[turn.conversation_id for turn in turns], rival__isnull=False)
    known = set(map(frozenset, existing.values_list("conversation", "rival")))
    bots, items = [bot.pk for bot in live_bots(campaign)], []
    for name, replies in by_context.items():
        for first, second in matches(bots, campaign.rules.opponents, key_of(name)):
            a, b = replies.get(first), replies.get(second)
            if a and b and frozenset((a.conversation_id, b.conversation_id)) not in known:
                rank = rank_of(a.conversation.stage, name)
                items.append(_pair(campaign, a.conversation, b.conversation, rank, a.text == b.text))
    Item.objects.bulk_create(items)


def rounds_of(campaign: Campaign) -> list[list[Conversation]]:
    """Recorded chats in groups of one from each bot: those with the same id, and then the rest as they come."""
    chats = Conversation.objects.filter(bot__campaign=campaign).exclude(stage=OUTSIDE_SAMPLE).defer("extra")
    by_name: dict[str, list[Conversation]] = defaultdict(list)
    for chat in sorted(chats, key=lambda chat: (key_of(chat.name), chat.bot_id)):
        by_name[chat.name].append(chat)
    rest: dict[int, list[Conversation]] = defaultdict(list)
    for chat, *namesakes in by_name.values():
        if not namesakes:
            rest[chat.bot_id].append(chat)
    longest = max(map(len, rest.values()), default=0)
    mixed = [[each[at] for each in rest.values() if at < len(each)] for at in range(longest)]
    return [group for group in (*by_name.values(), *mixed) if len(group) > 1]


def offer_rounds(campaign: Campaign, rounds: list[list[Conversation]]) -> int:
    items = [
        _pair(campaign, first, second, rank_of(chats[0].stage, chats[0].name))
        for chats in rounds
        for first, second in matches(chats, campaign.rules.opponents, key_of(chats[0].name))
    ]
    return len(Item.objects.bulk_create(items))
