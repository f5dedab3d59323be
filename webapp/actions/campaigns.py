"""Changing a campaign."""

import logging
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F

from evaluation.records import InputError
from webapp import reach
from webapp.actions import follow_ups, sparing
from webapp.actions.hidden import purge
from webapp.actions.pacing import order_warm_ups
from webapp.actions.releases import hand_down_masks
from webapp.actions.wording import revise
from webapp.actions.writing import ConflictError, writing
from webapp.models import Assignment, Campaign, Item, Label
from webapp.queries.earlier import earlier_campaigns, unequal_votes
from webapp.queries.payments import check_rules_can_change, unsettled
from webapp.spec import CHECK_FIELDS, FIXED_RULES, CampaignName, Comparison, Rules, validated

logger = logging.getLogger(__name__)

BY_A_LOOK = (Campaign.Stop.DECIDED, Campaign.Stop.MARGIN)


def set_status(campaign: Campaign, status: str) -> None:
    """Pausing and closing stop the dealing of work; what is in someone's hands can still be handed in."""
    if not campaign.takes_participants:
        raise ConflictError("This campaign holds only imported labels, so it has no work for participants.")
    with writing(campaign.pk):
        campaign.status = status
        Campaign.objects.filter(pk=campaign.pk).exclude(status=Campaign.Status.HIDDEN).update(status=status)
        dropped = Campaign.objects.filter(pk=campaign.pk, ids_dropped=True)
        if status != Campaign.Status.CLOSED and dropped.update(ids_dropped=False):
            # Those who only knocked have no id by which to be paid, so they must join anew.
            campaign.participants.filter(external_id=None, ending="", attempts=0, dealt={}, checks=None).delete()
        if status != Campaign.Status.CLOSED:
            _undo_stop(campaign)
        if status == Campaign.Status.OPEN and campaign.is_interactive:
            order_warm_ups(campaign)
    logger.info("Campaign %s is now %s", campaign.slug, status)


def _undo_stop(stale: Campaign) -> None:
    """The look that closed it is taken again, once any labels that have been excluded since are replaced."""
    campaign = Campaign.objects.filter(pk=stale.pk).exclude(stopped_by="").first()
    if campaign is None:
        return
    rested = campaign.bots.filter(rests_since=campaign.looks_taken)
    if campaign.stopped_by in BY_A_LOOK and rested.update(rests_since=None):
        campaign.looks_taken -= 1
    campaign.stopped_by = stale.stopped_by = Campaign.Stop.NONE
    campaign.save(update_fields=["looks_taken", "stopped_by"])


def change_settings(stale: Campaign, changes: dict[str, Any], researcher: User | None = None) -> Campaign:
    with writing(stale.pk):
        campaign = Campaign.objects.get(pk=stale.pk)
        changes, before = dict(changes), campaign.rules
        name = validated(CampaignName, {"slug": campaign.slug, "name": changes.pop("name", None)}).name
        earlier = _earlier_named(campaign, changes, researcher or campaign.owner)
        rules = validated(Rules, campaign.stored_rules | changes)
        rules.check_suits(campaign.kind)
        _check_fixed(campaign, rules)
        for purpose in CHECK_FIELDS:
            if getattr(rules, purpose) == "own" and not campaign.data_files.filter(purpose=purpose).exists():
                raise ConflictError(f"{purpose}: upload your own items first")
        check_rules_can_change(campaign, rules)
        for model in set(rules.scorers.values()) - set(campaign.operator_scorers):
            reach.confined_model(model)
        if not campaign.is_interactive and rules.raters != campaign.rules.raters:
            _change_raters(campaign, rules.raters - campaign.rules.raters)
        campaign.name, campaign.stored_rules, campaign.rules = name or campaign.name, rules.model_dump(), rules
        campaign.save()
        if rules.stop_when_settled != before.stop_when_settled or (
            rules.stop_when_settled and rules.raters != before.raters
        ):
            sparing.after_rules_change(campaign)
        if (rules.stop_early.decided, rules.stop_early.margin) != (before.stop_early.decided, before.stop_early.margin):
            campaign.bots.update(rests_since=None)
        if earlier is not None:
            follow_ups.compare_with(campaign, earlier)
        _check_votes_compare(campaign)
        if campaign.takes_participants:
            revise(campaign, {})
        if campaign.is_interactive and campaign.status != Campaign.Status.DRAFT:
            order_warm_ups(campaign)
    return campaign


def _earlier_named(campaign: Campaign, changes: dict[str, Any], researcher: User) -> list[Campaign] | None:
    """Takes `compare_with` out of the changes. None where it stays as it is."""
    if "compare_with" not in changes:
        return None
    slugs = validated(Comparison, {"compare_with": changes.pop("compare_with")}).compare_with
    known = [each for each in earlier_campaigns(campaign) if each.slug in slugs]
    new = [slug for slug in slugs if slug not in {each.slug for each in known}]
    return known + follow_ups.campaigns_called(new, "compare_with", campaign.owner, researcher)


def _check_fixed(campaign: Campaign, rules: Rules) -> None:
    if name := next((name for name in FIXED_RULES if getattr(rules, name) != getattr(campaign.rules, name)), None):
        raise ConflictError(f"{name}: this is fixed when a campaign is made")
    if campaign.is_sequential and rules.conversations_per_bot != campaign.rules.conversations_per_bot:
        raise ConflictError("conversations_per_bot: can't change after a look, since the looks' bounds rest on it")
    if campaign.is_pairwise and rules.onboarding != "none":
        raise ConflictError("onboarding: a pairwise campaign has no test")
    if rules.stop_early.needs_looks and not campaign.takes_participants:
        raise ConflictError("stop_early: this campaign holds only imported labels")


def _check_votes_compare(campaign: Campaign) -> None:
    for earlier in earlier_campaigns(campaign):
        if fault := unequal_votes(campaign, earlier):
            raise ConflictError(fault)
    for later in campaign.follow_ups.all():
        if unequal_votes(later, campaign):
            raise ConflictError("raters: a later campaign is compared with this one, so both must have the same number")


def use_own_checks(campaign: Campaign, purpose: str, items: list[Any]) -> Campaign:
    with writing(campaign.pk):
        campaign.data_files.update_or_create(purpose=purpose, defaults={"conversations": items})
        return change_settings(campaign, {purpose: "own"})


def _change_raters(campaign: Campaign, more: int) -> None:
    if more < 0 and Assignment.objects.filter(participant__campaign=campaign).exists():
        raise ConflictError("raters: can't be lowered once work has been handed out")
    items = Item.objects.filter(bot__campaign=campaign, conversation__imported=False).exclude(task=Item.Task.WRITE)
    items.filter(task=Item.Task.COMPARE, spared__gt=0).update(
        free_slots=F("free_slots") - more, spared=F("spared") + more
    )
    items.update(free_slots=F("free_slots") + more)


def share(campaign: Campaign, names: list[str]) -> None:
    researchers = list(User.objects.filter(username__in=names))
    if unknown := set(names) - {researcher.username for researcher in researchers}:
        raise InputError(f"There is no researcher called {min(unknown)}.")
    with writing(campaign.pk):
        campaign.shared_with.set([researcher for researcher in researchers if researcher.pk != campaign.owner_id])


def delete_campaign(campaign: Campaign, confirmation: str | None) -> None:
    if later := campaign.second_opinions.filter(purge_at=None).first():
        raise ConflictError(
            f"The second opinion {later.slug} holds copies of these chats, which their writers could then never "
            "withdraw. Delete it first."
        )
    if confirmation != campaign.slug and (cause := unsettled(campaign)):
        raise ConflictError(f"{cause} To delete the campaign anyway, confirm with its slug, {campaign.slug}.")
    if confirmation != campaign.slug and Label.objects.filter(item__bot__campaign=campaign).exists():
        raise ConflictError(
            f"This campaign has labels. To delete them for good, confirm with its slug, {campaign.slug}."
        )
    logger.info("Campaign %s is being deleted", campaign.slug)
    hand_down_masks(campaign)
    purge(campaign)
