from django.contrib.auth.models import User
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.shortcuts import get_object_or_404

from webapp.models import Campaign, Label


def listed() -> QuerySet[Campaign]:
    """All but previews and hidden campaigns."""
    return Campaign.objects.filter(purge_at=None)


def visible_to(researcher: User) -> QuerySet[Campaign]:
    return listed().filter(Q(owner=researcher) | Q(pk__in=researcher.shared_campaigns.all()))


def campaign_for(researcher: User, slug: str) -> Campaign:
    return get_object_or_404(visible_to(researcher), slug=slug)


def with_label_counts(campaigns: QuerySet[Campaign]) -> QuerySet[Campaign]:
    labels = Label.objects.filter(item__bot__campaign=OuterRef("pk")).values("item__bot__campaign")
    return campaigns.annotate(label_count=Coalesce(Subquery(labels.annotate(n=Count("pk")).values("n")), 0))


def joinable(slug: str) -> Campaign:
    return get_object_or_404(Campaign.objects.exclude(status=Campaign.Status.HIDDEN), slug=slug)


def reloaded(campaign: Campaign) -> Campaign:
    return Campaign.objects.get(pk=campaign.pk)
