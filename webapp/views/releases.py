"""The page on which a dataset is reviewed, described and downloaded."""

from django.http import HttpRequest
from django.urls import URLPattern, path

from webapp.models import Campaign
from webapp.queries.earlier import earlier_campaigns
from webapp.queries.releases import details_of
from webapp.queries.review import Review, redactions_of, texts_to_review
from webapp.views.pages import Context, campaign_page, query_of


@campaign_page("campaigns/release.html")
def release(request: HttpRequest, campaign: Campaign) -> Context:
    review = query_of(request, Review)
    return {
        "details": details_of(campaign),
        "has_earlier": bool(earlier_campaigns(campaign)),
        "review": review,
        "page": texts_to_review(campaign, review),
        "redactions": redactions_of(campaign),
    }


routes: list[URLPattern] = [path("release/", release, name="release")]
