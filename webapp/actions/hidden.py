"""Hidden campaigns. Large writes build one in short transactions and reveal it in a last one, so a fault or a
crash leaves nothing half written. Deleting is the same, backwards."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError
from django.utils import timezone

from webapp.actions.writing import ConflictError, batches, writing
from webapp.models import Campaign, Conversation, Participant

BUILD_TIME = timedelta(days=1)


def hidden_slug() -> str:
    return f"_{secrets.token_hex(12)}"  # no researcher's slug starts so


@contextmanager
def building(owner: User, **fields: Any) -> Iterator[Campaign]:
    """Whatever is still hidden when the block ends is deleted."""
    with writing():
        campaign = Campaign.objects.create(
            slug=hidden_slug(),
            status=Campaign.Status.HIDDEN,
            purge_at=timezone.now() + BUILD_TIME,
            owner=owner,
            **fields,
        )
    try:
        yield campaign
    finally:
        if Campaign.objects.filter(pk=campaign.pk, status=Campaign.Status.HIDDEN).exists():
            purge(campaign)


def check_slug_is_free(slug: str) -> None:
    if Campaign.objects.filter(slug=slug).exists():
        raise ConflictError(f"slug: there is already a campaign called {slug}")


def reveal(campaign: Campaign, slug: str, status: str) -> None:
    campaign.slug, campaign.status, campaign.purge_at = slug, status, None
    try:
        with writing(campaign.pk):
            campaign.save()
    except IntegrityError:
        check_slug_is_free(slug)
        raise


def purge(campaign: Campaign) -> None:
    with writing(campaign.pk):
        Campaign.objects.filter(pk=campaign.pk).update(
            slug=hidden_slug(), status=Campaign.Status.HIDDEN, purge_at=timezone.now()
        )
    for rows in Participant.objects.filter(campaign=campaign), Conversation.objects.filter(bot__campaign=campaign):
        for ids in batches(list(rows.values_list("pk", flat=True))):
            with writing(campaign.pk):
                rows.model.objects.filter(pk__in=ids).delete()
    with writing():
        Campaign.objects.filter(pk=campaign.pk).delete()


def purge_overdue() -> None:
    for campaign in Campaign.objects.filter(purge_at__lt=timezone.now()):
        purge(campaign)
