"""Fills a static campaign as a crowd would have left it. Runs with a site's settings.

Items are dealt from the front of the queue, so those at the front are complete and those at the back untouched.
Everyone labelled their whole share and left.
"""

import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from itertools import islice

from django.db.backends.utils import CursorWrapper
from django.utils import timezone

from benchmarks.dataset import ITEMS_PER_RATER, VOTES, Reply, replies
from benchmarks.load.bulk import insert, loading
from benchmarks.turnmark_site import OFFERED
from evaluation.records import Message
from webapp.actions.storing import context_keys
from webapp.keys import key_of
from webapp.models import Assignment, Campaign, Conversation, Item, Label, Participant, Turn
from webapp.models.conversations import new_handle
from webapp.models.participants import Ending
from webapp.stages import rank_of

AT_ONCE = 8 * ITEMS_PER_RATER  # items that people were working on at any one time


@dataclass
class Offered:
    id: int  # of both the item and its conversation
    reply: Reply
    bot: int
    rank: int
    handle: int
    labels: int = 0


Share = list[tuple[Offered, int]]  # one person's items, each with how many had labelled it before


def fill(labels: int) -> None:
    campaign = Campaign.objects.get(slug=OFFERED)
    Conversation.objects.filter(bot__campaign=campaign).delete()
    bots = dict(campaign.bots.values_list("name", "pk"))
    items = [
        Offered(number, reply, bots[reply.bot], rank_of(1, reply.id), new_handle())
        for number, reply in enumerate(replies(labels), 1)
    ]
    shares = list(islice(_shares(items, campaign.rules.raters), labels // ITEMS_PER_RATER))
    with loading() as cursor:
        _store_items(cursor, campaign, items)
        _store_people(cursor, campaign, shares)
        _store_labels(cursor, campaign, shares)
        Campaign.objects.filter(pk=campaign.pk).update(size=len(items))


def _shares(items: list[Offered], raters: int) -> Iterator[Share]:
    rng = random.Random(1)
    queue = sorted(items, key=lambda item: item.rank)
    for front in range(0, len(queue), AT_ONCE):
        window = queue[front : front + AT_ONCE]
        for seat in range(raters):
            rng.shuffle(window)
            for start in range(0, len(window), ITEMS_PER_RATER):
                share = window[start : start + ITEMS_PER_RATER]
                for item in share:
                    item.labels += 1
                yield [(item, seat) for item in share]


def _store_items(cursor: CursorWrapper, campaign: Campaign, items: list[Offered]) -> None:
    raters = campaign.rules.raters
    insert(cursor, Conversation(), ["id", "bot", "name"], ((item.id, item.bot, item.reply.id) for item in items))
    rows = ((item.id, item.id, item.bot, raters - item.labels, item.rank) for item in items)
    insert(cursor, Item(position=1), ["id", "conversation", "bot", "free_slots", "rank"], rows)
    fields = ["conversation", "position", "role", "text", "handle", "item", "context_key"]
    insert(cursor, Turn(), fields, (turn for item in items for turn in _turns(item)))


def _turns(item: Offered) -> Iterator[tuple[object, ...]]:
    keys = context_keys([Message("user", item.reply.context)])
    yield item.id, 0, "user", item.reply.context, new_handle(), None, keys[0]
    yield item.id, 1, "assistant", item.reply.text, item.handle, item.id, keys[1]


def _pseudonym(person: int) -> str:
    return f"p-{key_of(person) % 16**12:012x}"


def _store_people(cursor: CursorWrapper, campaign: Campaign, shares: list[Share]) -> None:
    then = timezone.now() - timedelta(days=1)
    people, assignments = [], []
    for person, share in enumerate(shares, 1):
        assignments += [
            (number, person, item.id, item.id, item.handle)
            for number, (item, _) in enumerate(share, len(assignments) + 1)
        ]
        dealt, last = json.dumps(Counter(item.bot for item, _ in share)), len(assignments)
        people.append((person, f"earlier-{person}", _pseudonym(person), f"{person:08}", len(share), dealt, last, last))
    gone = Participant(campaign=campaign, ending=Ending.FINISHED, consented_at=then, seen_at=then, ended_at=then)
    fields = ["id", "external_id", "pseudonym", "code", "labels", "dealt", "latest", "last_labelled"]
    insert(cursor, gone, fields, people)
    labelled = Assignment(status=Assignment.Status.LABELLED, shown_at=then)
    insert(cursor, labelled, ["id", "participant", "item", "conversation", "handle"], assignments)


@cache
def _answers(sensible: bool, specific: bool) -> str:
    return json.dumps({"sensible": sensible, "specific": specific})


def _store_labels(cursor: CursorWrapper, campaign: Campaign, shares: list[Share]) -> None:
    def rows() -> Iterator[tuple[int, str, str]]:
        for person, share in enumerate(shares, 1):
            rater = _pseudonym(person)
            for item, seat in share:
                vote = item.reply.votes[seat % VOTES]
                yield item.id, rater, _answers(vote.sensible, vote.specific)

    version = campaign.wording
    insert(
        cursor,
        Label(source=Label.Source.PERSON, instructions=version, seconds=4.2),
        ["item", "rater", "answers"],
        rows(),
    )
