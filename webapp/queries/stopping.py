"""Whether a campaign has reached a look, or a limit."""

import math
from datetime import timedelta

from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from webapp.marketplaces.money import cents_in
from webapp.models import Assignment, Bot, Campaign, Conversation, Item, Turn
from webapp.models.participants import PAY, Pay
from webapp.queries.instructions import labels_each
from webapp.stages import STAGES, WINDOW, rank_after

STRAGGLERS = 0.02  # of a look's items may lack a vote, so that one idle person doesn't hold it up


def bots_at_work(campaign: Campaign) -> QuerySet[Bot]:
    """Those that participants are still to label."""
    recorded = Conversation.objects.filter(bot__campaign=campaign, imported=False).values("bot")
    return campaign.bots.filter(Q(spec__isnull=False) | Q(pk__in=recorded), rests_since=None, is_recheck=False)


def is_look_due(campaign: Campaign) -> bool:
    look = campaign.looks_taken + 1
    if look > STAGES or not campaign.has_looks:
        return False
    bots = list(campaign.bots.filter(rests_since=None))
    early = Conversation.objects.filter(bot__in=bots, stage__range=(1, look))
    if campaign.is_interactive:
        wanted = math.ceil(look * campaign.rules.conversations_per_bot / STAGES)
        counts = [bot.finished_chats for bot in bots if bot.spec and not bot.is_broken]
        has_enough = min(counts, default=0) >= wanted
        return has_enough and not early.filter(participant__isnull=False, ending="").exists()
    allowed = int(STRAGGLERS * campaign.size * look / STAGES * len(bots) / campaign.bots.count())
    items = Item.objects.filter(bot__in=bots, rank__lt=rank_after(look), void=None)
    if len(unfinished := set(items.filter(free_slots__gt=0).values_list("pk", flat=True)[: allowed + 1])) > allowed:
        return False
    holders = campaign.participants.filter(hold_until__isnull=False)
    held = Assignment.objects.filter(participant__in=holders, status=Assignment.Status.HELD, item__in=items)
    if len(unfinished.union(held.values_list("item", flat=True))) > allowed:
        return False
    return not Turn.objects.filter(conversation__in=early, status=Turn.Status.PENDING).exists()


def can_afford_a_newcomer(campaign: Campaign) -> bool:
    """Anyone who has begun and not ended may yet earn the full pay."""
    if (budget := campaign.rules.stop_early.budget) is None:
        return True
    endings = {pay: [ending for ending in PAY if PAY[ending] == pay] for pay in Pay}
    promises = campaign.participants.filter(admitted=True).values_list("pay")
    rows = promises.annotate(
        whole=Count("pk", filter=Q(ending__in=["", *endings[Pay.FULL]])),
        parts=Sum("share", filter=Q(ending__in=endings[Pay.PART]), default=0),
    )
    promised = sum(cents_in(pay) * (whole + parts) for pay, whole, parts in rows)
    return bool(promised + cents_in(campaign.rules.pay) <= cents_in(budget))


def _labels_given(campaign: Campaign) -> int:
    return int(campaign.participants.aggregate(given=Sum("labels", default=0))["given"])


def affordable_until(campaign: Campaign) -> int | None:
    """Near a limit, work is held to the items that can still be finished, or many would end with a vote or two."""
    rules = campaign.rules
    limits = [rules.stop_early.labels] if rules.stop_early.labels else []
    people = cents_in(rules.stop_early.budget) // (cents_in(rules.pay) or 1)
    if people >= rules.raters:  # fewer could finish no item anyway
        limits.append(int(people * labels_each(campaign)))
    if not limits or campaign.is_interactive:
        return None
    left, bots = min(limits) - _labels_given(campaign), list(campaign.bots.filter(rests_since=None))
    if left > WINDOW * rules.raters * len(bots):
        return None
    items = Item.objects.filter(free_slots__gt=0, void=None).order_by("rank").values_list("rank", "free_slots")
    for rank, slots in sorted(row for bot in bots for row in items.filter(bot=bot)[: max(1, left)]):
        if (left := left - slots) <= 0:
            return rank + 1
    return None


def limit_reached(campaign: Campaign) -> str | None:
    """A budget admits nobody more, and closes the campaign once those who are in have ended or gone idle."""
    limit = campaign.rules.stop_early.labels
    if limit and _labels_given(campaign) >= limit:
        return Campaign.Stop.LABELS
    if can_afford_a_newcomer(campaign):
        return None
    lately = timezone.now() - timedelta(minutes=campaign.rules.hold_minutes)
    is_at_work = Q(hold_until__isnull=False) | Q(chat__ending="") | Q(seen_at__gt=lately)
    return None if campaign.participants.filter(is_at_work, admitted=True, ending="").exists() else Campaign.Stop.BUDGET
