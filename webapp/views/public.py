from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from webapp.queries.campaigns import joinable
from webapp.queries.health import faults
from webapp.queries.instructions import estimated_minutes
from webapp.questions import MAX_TEXT_LENGTH
from webapp.spec import MAX_MESSAGE_LENGTH


def participate(request: HttpRequest, slug: str) -> HttpResponse:
    """The template gets no campaign or bot, so it can't give a name away."""
    campaign = joinable(slug)
    context = {
        "slug": campaign.slug,
        "is_chat": campaign.is_interactive,
        "is_preview": campaign.is_preview,
        "minutes": estimated_minutes(campaign),
        "items": campaign.items_each,
        "chats": campaign.rules.conversations_per_participant,
        "turns": campaign.rules.bot_turns,
        "has_more_questions": bool(campaign.rules.questions),
        "max_answer_length": MAX_TEXT_LENGTH,
        "max_length": MAX_MESSAGE_LENGTH,
    }
    return render(request, "participant/page.html", context)


def health(request: HttpRequest) -> HttpResponse:
    found = faults()
    return HttpResponse(" ".join(found) or "ok", "text/plain", status=503 if found else 200)
