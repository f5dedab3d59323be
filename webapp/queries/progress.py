"""How far a campaign has got: the dashboard."""

import statistics
from collections import Counter
from collections.abc import Collection
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum

from webapp.models import Assignment, Bot, Campaign, Complaint, Conversation, Failure, Item, Job, Label, Turn
from webapp.models.campaigns import TYPING_SECONDS
from webapp.models.jobs import UNFINISHED
from webapp.models.participants import PAY, Ending, Pay
from webapp.queries import workers
from webapp.queries.chats import can_afford_a_chat
from webapp.queries.door import in_line
from webapp.queries.participants import labels_of_those_at_work
from webapp.queries.payments import pay_figures
from webapp.queries.pieces import pieces
from webapp.queries.study import mishaps

FAILURES_SHOWN = 20


def progress_of(campaign: Campaign) -> dict[str, Any]:
    all_bots = list(campaign.bots.all())
    labels, statuses, named, votes = Counter[Any](), Counter[Any](), Counter[Any](), Counter[int]()
    for bot in all_bots:
        for items in pieces(Item.objects.all(), [bot]):
            for imported in (False, True):  # an index alone answers this, where a label's source takes its row
                of_kind = items.filter(conversation__imported=imported)
                labels[bot.pk, imported] += Label.objects.filter(item__in=of_kind).count()
            votes[bot.pk] += _votes_wanted(campaign, items)
        for conversations in pieces(Conversation.objects.all(), [bot]):
            turns = Turn.objects.filter(conversation__in=conversations, role="assistant")
            for (status, names_itself), count in _counts(turns, "status", "names_itself").items():
                statuses[bot.pk, status] += count
                named[bot.pk] += count * names_itself
    jobs = _counts(Job.objects.filter(bot__campaign=campaign).exclude(kind=Job.Kind.TRIAL), "bot", "kind", "status")
    alive = workers.living()
    counts = mishaps(all_bots)
    left_out = campaign.participants.exclude(excluded=None)
    uncounted = _counts(
        Assignment.objects.filter(participant__in=left_out, status=Assignment.Status.LABELLED), "item__bot"
    )

    def of_bot(bot: Bot) -> dict[str, Any]:
        made = {str(status): statuses[bot.pk, status] for status in ("generated", "pending", "failed")}
        if campaign.is_interactive:
            done, wanted = (bot.finished_chats, campaign.rules.conversations_per_bot) if bot.spec else (0, 0)
        else:
            to_come = (
                made["pending"] * campaign.items_per_static_reply * (campaign.rules.raters - campaign.spared_at_first)
            )
            done = labels[bot.pk, False] - uncounted[bot.pk,]
            wanted = done if bot.rests_since else max(done, votes[bot.pk] + to_come)
        needs = {kind for pk, kind, status in jobs if pk == bot.pk and status in UNFINISHED}
        if campaign.is_interactive and bot.spec and not bot.is_human and campaign.status != Campaign.Status.CLOSED:
            needs.add(Job.Kind.LIVE_REPLY)
        return {
            "id": bot.pk,
            "name": bot.name,
            "kind": bot.kind,
            "labels": labels[bot.pk, False] + labels[bot.pk, True],
            "done": done,
            "wanted": wanted,
            "replies": made | {"total": sum(made.values())},
            "running_chats": bot.running_chats,
            "abandoned": counts[bot.pk]["abandoned"],
            "cut_off": counts[bot.pk]["cut_off"],
            "named_itself": named[bot.pk],
            "reply_seconds": _spread(_measured_seconds(bot)),
            "warming_up": any(jobs[bot.pk, Job.Kind.WARM_UP, status] for status in UNFINISHED),
            "measuring_perplexity": any(jobs[bot.pk, Job.Kind.PERPLEXITY, status] for status in UNFINISHED),
            "rests_since": bot.rests_since,
            "shared": bot.conversations.filter(same_as__isnull=False).count(),
            "broken": bot.is_broken,
            "no_worker": any(not workers.hosts_of(bot, kind, alive) for kind in needs),
            "spent": done < wanted and campaign.is_interactive and not bot.running_chats and not can_afford_a_chat(bot),
        }

    bots = [of_bot(bot) for bot in all_bots if not bot.is_recheck]
    given_up = any(status == Job.Status.FAILED and kind != Job.Kind.LIVE_REPLY for _, kind, status in jobs)
    failures = Failure.objects.filter(bot__campaign=campaign).select_related("bot").order_by("-last_at")
    return {
        "status": campaign.status,
        "stopped_by": campaign.stopped_by or None,
        "looks_taken": campaign.looks_taken,
        "simulated": campaign.simulated,
        "unit": "chats" if campaign.is_interactive else "labels",
        "labels": sum(labels.values()),
        "participants": _participants(campaign),
        "reported_replies": Complaint.objects.filter(participant__campaign=campaign).count(),
        "pay": pay_figures(campaign) if campaign.takes_participants else None,
        "bots": bots,
        "failures": [
            {
                "bot": None if failure.is_of_a_scorer else failure.bot.name,
                "cause": failure.cause,
                "count": failure.count,
                "last_at": failure.last_at,
            }
            for failure in failures[:FAILURES_SHOWN]
        ],
        "scoring_batches_left": sum(
            n for (_, kind, status), n in jobs.items() if kind == Job.Kind.SCORES and status in UNFINISHED
        ),
        "can_retry": given_up or any(bot["broken"] for bot in bots),
    }


def _votes_wanted(campaign: Campaign, items: QuerySet[Item]) -> int:
    """As far as is known yet, where replies are labelled only until settled."""
    if campaign.is_interactive or not campaign.takes_participants:
        return 0
    own = items.filter(conversation__imported=False, void=None).exclude(task=Item.Task.WRITE)
    return int(own.aggregate(votes=Sum(campaign.rules.raters - F("spared"), default=0))["votes"])


def _counts(rows: Any, *fields: str) -> Counter[Any]:
    return Counter({row[:-1]: row[-1] for row in rows.values_list(*fields).annotate(Count("pk"))})


def _measured_seconds(bot: Bot) -> list[float]:
    return [each for each in bot.reply_seconds or [] if not (bot.is_human and each in TYPING_SECONDS)]


def _spread(seconds: list[float] | None) -> dict[str, float] | None:
    return {"median": round(statistics.median(seconds), 3), "longest": max(seconds)} if seconds else None


def _participants(campaign: Campaign) -> dict[str, int]:
    counts = campaign.participants.aggregate(
        joined=Count("pk"),
        finished=Count("pk", filter=Q(ending__in=[ending for ending, pay in PAY.items() if pay == Pay.FULL])),
        failed_test=Count("pk", filter=Q(ending=Ending.FAILED_TEST)),
        left=Count("pk", filter=Q(ending__in=[ending for ending, pay in PAY.items() if pay == Pay.PART])),
        left_out=Count("excluded"),
    )
    return counts | {"active": len(labels_of_those_at_work(campaign)), "in_line": in_line(campaign)}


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
