from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from bots.specs import KINDS
from webapp.actions.bots import AT_CREATION
from webapp.models import Campaign
from webapp.queries.bots import is_frozen, pool_file, pool_texts
from webapp.queries.campaigns import visible_to, with_label_counts
from webapp.queries.earlier import earlier_campaigns
from webapp.queries.payments import unsettled
from webapp.queries.progress import progress_of
from webapp.queries.wording import greeting_of
from webapp.questions import Question
from webapp.spec import CampaignSpec, Rules
from webapp.views.fields import Field, bot_fields, fields_of
from webapp.views.pages import Context, campaign_page, researcher_of

_ITEMS = ["raters", "items_per_participant"]
_CHATS = ["conversations_per_bot", "conversations_per_participant", "bot_turns", "reply_delay"]
RULES = {"static": _ITEMS, "pairwise": _ITEMS, "interactive": [*_CHATS, "chats_at_once", "replies_per_bot"]}
SAVINGS = {
    "static": ["stop_when_settled", "stop_early", "vote_rule"],
    "pairwise": ["stop_early"],
    "interactive": ["stop_early"],
}
AT_FIRST = {"static": ["sample"], "pairwise": ["sample", "opponents"], "interactive": []}
NEED_LOOKS = ("stop_early.decided", "stop_early.margin")


def _rule_fields(kind: str, values: dict[str, Any]) -> list[Field]:
    return fields_of(Rules, values, [*RULES[kind], "hold_minutes", "completion_code"])


def _saving_fields(kind: str, values: dict[str, Any], is_new: bool) -> list[Field]:
    """A budget needs a pay, which is set once the campaign exists."""
    without = [*(NEED_LOOKS if kind == "pairwise" else ()), *(["stop_early.budget"] if is_new else [])]
    fields = fields_of(Rules, values, [*SAVINGS[kind], *(AT_FIRST[kind] if is_new else [])])
    return [field for field in fields if field.name not in without]


@login_required
def campaigns(request: HttpRequest) -> HttpResponse:
    found = with_label_counts(visible_to(researcher_of(request))).prefetch_related("bots").order_by("-pk")
    return render(request, "campaigns/list.html", {"campaigns": found})


@login_required
def new(request: HttpRequest) -> HttpResponse:
    known = list(visible_to(researcher_of(request)).order_by("-pk"))
    earlier = next((each for each in known if each.slug == request.GET.get("compare_with")), None)
    values = earlier.rules.model_dump(exclude={"completion_code"}) if earlier else {}
    context = {
        "pilots": known,
        "earlier": earlier,
        "recheck": fields_of(Rules, {}, ["recheck"]),
        "savings": {kind: _saving_fields(kind, values, is_new=True) for kind in RULES},
        "way": request.GET.get("from", "form"),
        "naming": fields_of(CampaignSpec, {}, ["name", "slug"]),
        "rules": {kind: _rule_fields(kind, values) for kind in RULES},
        "question": {
            "main": fields_of(Question, {}, ["text", "name", "type", "about", "hint", "better"]),
            "scale": fields_of(Question, {}, ["min", "max", "low", "high"]),
        },
        "bot_kinds": {kind: bot_fields(kind, {}) for kind in KINDS},
    }
    return render(request, "campaigns/new.html", context)


def _progress(request: HttpRequest, campaign: Campaign) -> Context:
    return {"progress": progress_of(campaign)}


dashboard = campaign_page("campaigns/dashboard.html")(_progress)
progress = campaign_page("campaigns/progress.html")(_progress)


@campaign_page("campaigns/bot.html")
def bot(request: HttpRequest, campaign: Campaign, bot: int) -> Context:
    found = get_object_or_404(campaign.bots, pk=bot)
    values = (found.spec or {}) | {"perplexity": found.stated_perplexity}
    fields = bot_fields("imported" if found.kind == "recorded" else found.kind, values, AT_CREATION)
    return {
        "bot": found,
        "fields": fields,
        "frozen": is_frozen(found),
        "pool_size": len(pool_texts(file)) if (file := pool_file(found)) else 0,
        "greeting": greeting_of(campaign.pk, campaign.wording),
    }


@campaign_page("campaigns/settings.html")
def settings(request: HttpRequest, campaign: Campaign) -> Context:
    values, collects = campaign.rules.model_dump(), campaign.takes_participants
    rules = _rule_fields(campaign.kind, values) if collects else fields_of(Rules, values, ["vote_rule"])
    return {
        "fields": [*fields_of(CampaignSpec, {"name": campaign.name}, ["name"]), *rules],
        "savings": _saving_fields(campaign.kind, values, is_new=False) if collects else [],
        "compare_with": ", ".join(each.slug for each in earlier_campaigns(campaign)),
        "unsettled": unsettled(campaign),
        "shared_with": ", ".join(campaign.shared_with.order_by("username").values_list("username", flat=True)),
    }
