from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from evaluation import records
from evaluation.metrics import CATALOGUE
from webapp import reporting
from webapp.models import Campaign, Conversation, Job
from webapp.queries.browsing import Filters, conversations_matching
from webapp.queries.progress import job_counts
from webapp.queries.records import SCORES_KEY, comparisons_with, records_of
from webapp.queries.scores import current_metrics
from webapp.queries.study import study_of
from webapp.views.flow_plot import flow_plot
from webapp.views.pages import Context, campaign_page, query_of

MESSAGES_IN_A_LIST = 4


@campaign_page("campaigns/report.html")
def report(request: HttpRequest, campaign: Campaign) -> Context:
    offered = {name: info for name, info in CATALOGUE.items() if not info.is_baseline}
    scoring = {"catalogue": offered, "batches_left": job_counts(campaign, [Job.Kind.SCORES])[0]}
    return scoring | reporting.page_context(study_of(campaign), reference="reference" in request.GET)


def _tally(labels: list[records.Label], question: str) -> dict[str, Any] | None:
    given = [label.answers for label in labels if label.source != "model" and not label.excluded]
    if not any(question in answers for answers in given):
        return None
    # Not sensible is not specific, whether or not the rater was asked.
    votes = [
        answers.get(question, False) for answers in given if question in answers or answers.get("sensible") is False
    ]
    yes = votes.count(True)
    majority = "tie" if 2 * yes == len(votes) else "yes" if 2 * yes > len(votes) else "no"
    return {"question": question, "yes": yes, "of": len(votes), "majority": majority}


def _turns(record: records.Conversation) -> list[dict[str, Any]]:
    return [
        {
            "message": message,
            "tallies": list(filter(None, (_tally(message.labels, q) for q in ("sensible", "specific")))),
        }
        for message in record.messages
    ]


def _pair(record: records.Conversation, rival: int, pair: records.Comparison) -> dict[str, Any]:
    """A rival with the same context is shown by its reply alone."""
    outcomes = [label.answers["outcome"] for label in pair.labels if label.source != "model" and not label.excluded]
    wins, ties, losses = map(outcomes.count, records.OUTCOMES)
    is_reply = record.chat()[:-1] == pair.rival.chat()[:-1]
    return {
        "id": rival,
        "rival": pair.rival,
        "turns": _turns(pair.rival)[-1 if is_reply else 0 :],
        "labels": pair.labels,
        "tally": f"{wins} won, {ties} tied, {losses} lost",
        "majority": "yes" if wins > losses else "no" if wins < losses else "tie",
    }


def _excerpt(turns: list[dict[str, Any]], text: str | None) -> list[dict[str, Any]]:
    """The start of a conversation or, in a search, the part around the first match."""
    matches = (at for at, turn in enumerate(turns) if text and text.lower() in turn["message"].content.lower())
    start = max(0, min(next(matches, 0) - 1, len(turns) - MESSAGES_IN_A_LIST))
    return turns[start : start + MESSAGES_IN_A_LIST]


@campaign_page("campaigns/conversations.html")
def conversations(request: HttpRequest, campaign: Campaign) -> Context:
    filters = query_of(request, Filters)
    page = conversations_matching(campaign, filters)
    rows = list(page)
    pairs = comparisons_with(rows)
    cards = [
        {
            "row": row,
            "turns": _excerpt(_turns(record), filters.text),
            "length": len(record.messages),
            "pairs": [_pair(record, *each) for each in pairs[row.pk]],
        }
        for row, record in zip(rows, records_of(rows), strict=True)
    ]
    return {"filters": filters, "page": page, "cards": cards}


@campaign_page("campaigns/conversation.html")
def conversation(request: HttpRequest, campaign: Campaign, conversation: int) -> Context:
    row = get_object_or_404(Conversation.objects.select_related("bot"), bot__campaign=campaign, pk=conversation)
    metrics = current_metrics(campaign)
    record = records_of([row], metrics.values())[0]
    flow = row.scores.filter(metric=metrics["flowscore"]).first() if "flowscore" in metrics else None
    roles = [str(message.role) for message in record.messages if message.role != "system"]
    return {
        "row": row,
        "turns": _turns(record),
        "ratings": record.ratings,
        "pairs": [_pair(record, *each) for each in comparisons_with([row])[row.pk]],
        "metrics": record.extra.get(SCORES_KEY),
        "flow": flow and flow_plot(flow.detail or {}, roles),
    }


@campaign_page("campaigns/data.html")
def data(request: HttpRequest, campaign: Campaign) -> Context:
    return {}
