"""What participants read."""

from django.http import HttpRequest
from django.urls import URLPattern, path

from webapp.models import Campaign
from webapp.queries.wording import own_texts, versions_of
from webapp.views.pages import Context, campaign_page
from webapp.wording.languages import built_in
from webapp.wording.phrases import as_yaml

HELP = {
    "consent": "The task, its time and its pay always come first, and follow your settings.",
    "instructions": "Read before the work, and at any time during it.",
    "lesson": "It follows the instructions when there is a test.",
}


@campaign_page("campaigns/wording.html")
def wording(request: HttpRequest, campaign: Campaign) -> Context:
    own, usual = own_texts(campaign), built_in(campaign.rules.language, campaign.is_pairwise)
    return {
        "texts": [
            {"name": name, "help": help, "markdown": own.get(name, usual[name]), "built_in": usual[name]}
            for name, help in HELP.items()
        ],
        "phrases": as_yaml(own.get("phrases", {})),
        "versions": versions_of(campaign),
    }


routes: list[URLPattern] = [path("wording/", wording, name="wording")]
