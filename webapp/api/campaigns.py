"""Making and running campaigns."""

from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.exceptions import PermissionDenied
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from bots.specs import Settings, Text
from webapp.actions import campaigns, creating, previews
from webapp.actions.outcomes import retry_failed
from webapp.api.base import ResearcherView, parameters_of
from webapp.api.bots import described_bot
from webapp.api.parsers import JSONParser, YAMLParser
from webapp.api.uploads import definition_from
from webapp.links import participant_link
from webapp.models import Campaign
from webapp.queries.campaigns import visible_to
from webapp.queries.earlier import earlier_campaigns
from webapp.queries.progress import progress_of
from webapp.spec import CampaignName, CampaignSpec, Comparison, Name, Rules, validated

FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
CAMPAIGN_UPLOAD = {
    "type": "object",
    "properties": {"campaign": {"type": "string", "description": "The campaign file."}, "files": FILES},
}


class CampaignChanges(Rules, Comparison):
    name: Name | None = None


class CampaignDetails(Rules, Comparison):
    slug: str
    name: str
    kind: str
    status: str
    stopped_by: str | None = Field(description="Why it closed itself: decided, margin, labels or budget.")
    second_opinion_of: str | None
    simulated: bool
    link: str = Field(description="The participant's page.")
    owner: str
    shared_with: list[str]
    bots: list[dict[str, Any]]


class Link(BaseModel):
    link: str


class Sharing(Settings):
    researchers: list[Text] = Field(max_length=1000, description="All who may use the campaign, besides its owner.")


class Confirmation(Settings):
    confirm: str | None = Field(None, description="The slug again. Needed where the campaign has labels.")


def described(campaign: Campaign, request: Request) -> dict[str, Any]:
    return {
        **{name: getattr(campaign, name) for name in ("slug", "name", "kind", "status", "simulated")},
        "link": participant_link(campaign.slug, request),
        "stopped_by": campaign.stopped_by or None,
        "compare_with": [each.slug for each in earlier_campaigns(campaign)],
        "second_opinion_of": campaign.second_opinion_of and campaign.second_opinion_of.slug,
        "owner": campaign.owner.username,
        "shared_with": sorted(researcher.username for researcher in campaign.shared_with.all()),
        "bots": [described_bot(bot) for bot in campaign.bots.all()],
        **campaign.rules.model_dump(),
    }


class CampaignsView(ResearcherView):
    parser_classes = [JSONParser, YAMLParser, MultiPartParser]

    @extend_schema(operation_id="campaigns_list", responses={200: {"type": "array", "items": {"type": "object"}}})
    def get(self, request: Request) -> Response:
        """The campaigns that you own or that were shared with you."""
        found = visible_to(self.researcher).select_related("owner").prefetch_related("shared_with", "bots")
        return Response([described(campaign, request) for campaign in found.order_by("pk")])

    @extend_schema(
        request={
            "application/json": CampaignSpec,
            "application/yaml": CampaignSpec,
            "multipart/form-data": CAMPAIGN_UPLOAD,
        },
        responses={201: CampaignDetails},
    )
    def post(self, request: Request) -> Response:
        """Make a draft campaign. Give its data inline, or upload the files that it names."""
        return Response(described(creating.create_campaign(self.researcher, definition_from(request)), request), 201)


class OwnerView(ResearcherView):
    def own_campaign(self) -> Campaign:
        campaign = self.campaign()
        if campaign.owner_id != self.researcher.pk:
            raise PermissionDenied("Only the campaign's owner can do that.")
        return campaign


class CampaignView(OwnerView):
    @extend_schema(responses=CampaignDetails)
    def get(self, request: Request, slug: str) -> Response:
        return Response(described(self.campaign(), request))

    @extend_schema(request=CampaignChanges, responses=CampaignDetails)
    def patch(self, request: Request, slug: str) -> Response:
        """Change the name, or how work is handed out."""
        return Response(described(campaigns.change_settings(self.campaign(), self.changes(), self.researcher), request))

    @extend_schema(parameters=parameters_of(Confirmation), responses={204: None})
    def delete(self, request: Request, slug: str) -> Response:
        """Delete the campaign and all of its data."""
        campaigns.delete_campaign(self.own_campaign(), self.query(Confirmation).confirm)
        return Response(status=204)


class StatusView(ResearcherView):
    status = ""

    @extend_schema(request=None, responses=CampaignDetails)
    def post(self, request: Request, slug: str) -> Response:
        """Open, pause or close. Work that is already in someone's hands can still be handed in."""
        campaign = self.campaign()
        campaigns.set_status(campaign, self.status)
        return Response(described(campaign, request))


class CopyView(ResearcherView):
    @extend_schema(request=CampaignName, responses={201: CampaignDetails})
    def post(self, request: Request, slug: str) -> Response:
        """Make a draft with the same bots, data and rules, and no labels."""
        original, new = self.campaign(), validated(CampaignName, request.data)
        return Response(described(creating.copy_campaign(self.researcher, original, new.slug, new.name), request), 201)


class SecondOpinionView(ResearcherView):
    @extend_schema(request=CampaignName, responses={201: CampaignDetails})
    def post(self, request: Request, slug: str) -> Response:
        """Make a static draft in which five people who had no part in them label this campaign's chats."""
        source, new = self.campaign(), validated(CampaignName, request.data)
        made = creating.ask_second_opinion(self.researcher, source, new.slug, new.name)
        return Response(described(made, request), 201)


class PreviewView(ResearcherView):
    @extend_schema(request=None, responses={201: Link})
    def post(self, request: Request, slug: str) -> Response:
        """A participant's page that lasts two hours and adds nothing to the campaign."""
        return Response({"link": participant_link(previews.create_preview(self.campaign()).slug, request)}, 201)


class SharingView(OwnerView):
    @extend_schema(request=Sharing, responses=CampaignDetails)
    def put(self, request: Request, slug: str) -> Response:
        campaign = self.own_campaign()
        campaigns.share(campaign, validated(Sharing, request.data).researchers)
        return Response(described(campaign, request))


class ProgressView(ResearcherView):
    @extend_schema(responses=dict)
    def get(self, request: Request, slug: str) -> Response:
        """What the dashboard shows: progress, participants, reply times and failures."""
        return Response(progress_of(self.campaign()))


class RetryView(ResearcherView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, slug: str) -> Response:
        """Try again whatever the bots failed at."""
        retry_failed(self.campaign())
        return Response(status=204)
