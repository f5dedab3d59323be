"""Asking for a reply's next vote only once it is sure to be needed. Callers hold the campaign's lock."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import F, QuerySet

from evaluation.settling import votes_wanted
from webapp import prepared
from webapp.actions.writing import batches
from webapp.models import Campaign, Item, Label
from webapp.queries.records import ANSWERS_AS_TEXT, parse_answers


def _spared(campaign: Campaign, answers: list[str]) -> int:
    if not campaign.rules.stop_when_settled:
        return 0
    votes, raters = list(map(parse_answers, answers)), campaign.rules.raters
    yeses = (sum(vote[question] for vote in votes) for question in ("sensible", "specific"))
    return max(0, raters - int(votes_wanted(raters, len(votes), *yeses)))


def _sparing(votes: Any) -> dict[str, Any]:
    return {"free_slots": F("free_slots") + F("spared") - votes, "spared": votes}


def after_vote(campaign: Campaign, item: Item) -> None:
    if campaign.rules.stop_when_settled and item.position is not None:
        _spare(item.pk, _spared(campaign, [answers for _, answers in _counted_on(item.pk)]))


@prepared.rows
def _counted_on(item: int) -> QuerySet[Label, Any]:
    return Label.objects.filter(item=item, excluded=None).values_list("item", ANSWERS_AS_TEXT)


@prepared.update
def _spare(item: int, votes: int) -> prepared.Change:
    return Item.objects.filter(pk=item), _sparing(votes)


def after_votes_change(campaign: Campaign, item_ids: Iterable[int]) -> None:
    if campaign.rules.stop_when_settled:
        _recount(campaign, Item.objects.filter(pk__in=item_ids))


def after_rules_change(campaign: Campaign) -> None:
    _recount(campaign, Item.objects.filter(bot__campaign=campaign, conversation__imported=False))


def _recount(campaign: Campaign, items: QuerySet[Item]) -> None:
    turns = items.filter(task=Item.Task.LABEL, position__isnull=False)
    for batch in batches(list(turns.values_list("pk", flat=True)), 2000):
        answers: dict[int, list[str]] = {pk: [] for pk in batch}
        for pk, given in Label.objects.filter(item__in=batch, excluded=None).values_list("item", ANSWERS_AS_TEXT):
            answers[pk].append(given)
        by_votes = defaultdict(list)
        for pk, theirs in answers.items():
            by_votes[_spared(campaign, theirs)].append(pk)
        for votes, ids in by_votes.items():
            Item.objects.filter(pk__in=ids).update(**_sparing(votes))
