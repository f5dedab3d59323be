"""How far a campaign has got: the dashboard."""

import statistics
from collections import Counter
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from webapp.models import Bot, Campaign, Failure, Job, Label, Participant, Turn
from webapp.models.jobs import UNFINISHED
from webapp.queries.chats import bots_with_chat_counts
from webapp.queries.study import mishaps

ACTIVE = timedelta(minutes=5)
FAILURES_SHOWN = 20


def progress_of(campaign: Campaign) -> dict[str, Any]:
    labels = _counts(Label.objects.filter(item__bot__campaign=campaign), "item__bot", "source")
    replies = Turn.objects.filter(conversation__bot__campaign=campaign).exclude(status=Turn.Status.GIVEN)
    statuses = _counts(replies, "conversation__bot", "status")
    jobs = _counts(Job.objects.filter(bot__campaign=campaign).exclude(kind=Job.Kind.TRIAL), "bot", "kind", "status")
    named = _counts(Turn.objects.filter(conversation__bot__campaign=campaign, names_itself=True), "conversation__bot")
    chats = {bot.pk: bot for bot in bots_with_chat_counts(campaign)} if campaign.is_interactive else {}
    counts = mishaps(campaign)

    def of_bot(bot: Bot) -> dict[str, Any]:
        made = {str(status): statuses[bot.pk, status] for status in ("generated", "pending", "failed")}
        if campaign.is_interactive:
            done, wanted = (chats[bot.pk].finished, campaign.rules.conversations_per_bot) if bot.spec else (0, 0)
        else:
            offered = (made["generated"] + made["pending"]) * campaign.items_per_static_reply
            if bot.spec is None and campaign.takes_participants:
                offered = bot.items.filter(conversation__imported=False).count()
            done, wanted = labels[bot.pk, Label.Source.PERSON], offered * campaign.rules.raters
        return {
            "id": bot.pk,
            "name": bot.name,
            "kind": bot.kind,
            "labels": sum(labels[bot.pk, source] for source in Label.Source),
            "done": done,
            "wanted": wanted,
            "replies": made | {"total": sum(made.values())},
            "running_chats": chats[bot.pk].running if bot.pk in chats else 0,
            "abandoned": counts[bot.pk]["abandoned"],
            "cut_off": counts[bot.pk]["cut_off"],
            "named_itself": named[bot.pk,],
            "reply_seconds": _spread(bot.reply_seconds),
            "warming_up": any(jobs[bot.pk, Job.Kind.WARM_UP, status] for status in UNFINISHED),
            "measuring_perplexity": any(jobs[bot.pk, Job.Kind.PERPLEXITY, status] for status in UNFINISHED),
            "broken": bot.is_broken,
        }

    bots = [of_bot(bot) for bot in campaign.bots.all()]
    given_up = any(status == Job.Status.FAILED and kind != Job.Kind.LIVE_REPLY for _, kind, status in jobs)
    failures = Failure.objects.filter(bot__campaign=campaign).select_related("bot").order_by("-last_at")
    return {
        "status": campaign.status,
        "simulated": campaign.simulated,
        "unit": "chats" if campaign.is_interactive else "labels",
        "labels": sum(labels.values()),
        "participants": _participants(campaign),
        "bots": bots,
        "failures": [
            {"bot": failure.bot.name, "cause": failure.cause, "count": failure.count, "last_at": failure.last_at}
            for failure in failures[:FAILURES_SHOWN]
        ],
        "scoring_batches_left": sum(
            n for (_, kind, status), n in jobs.items() if kind == Job.Kind.SCORES and status in UNFINISHED
        ),
        "can_retry": given_up or any(bot["broken"] for bot in bots),
    }


def _counts(rows: Any, *fields: str) -> Counter[Any]:
    return Counter({row[:-1]: row[-1] for row in rows.values_list(*fields).annotate(Count("pk"))})


def _spread(seconds: list[float] | None) -> dict[str, float] | None:
    return {"median": round(statistics.median(seconds), 3), "longest": max(seconds)} if seconds else None


def _participants(campaign: Campaign) -> dict[str, int]:
    working = Q(ending=Participant.Ending.NONE)
    has_work = Q(hold_until__isnull=False) | Q(chat__ending="")
    return campaign.participants.aggregate(
        joined=Count("pk"),
        active=Count("pk", filter=working & has_work & Q(seen_at__gte=timezone.now() - ACTIVE)),
        finished=Count("pk", filter=~working),
    )


def job_counts(
    campaign: Campaign, kinds: Collection[str], metrics: Collection[str] | None = None
) -> tuple[int, list[str]]:
    """How many jobs of these kinds are still to do, and the causes of those that were given up."""
    jobs = Job.objects.filter(bot__campaign=campaign, kind__in=kinds)
    if metrics is not None:
        jobs = jobs.filter(~Q(kind=Job.Kind.SCORES) | Q(payload__metric__in=list(metrics)))
    remaining = jobs.filter(status__in=UNFINISHED).count()
    causes = jobs.filter(status=Job.Status.FAILED).values_list("kind", "bot__name", "error").distinct()
    return remaining, sorted({error if kind == Job.Kind.SCORES else f"{name}: {error}" for kind, name, error in causes})
