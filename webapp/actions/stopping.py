"""Closing a campaign once it has its answer, or has spent what it may."""

import logging

from django.db.models import Q

from evaluation.looks import decided_bots, narrow_bots
from evaluation.records import InputError
from evaluation.study import Study
from webapp.actions import prolific_study
from webapp.actions.campaigns import set_status
from webapp.actions.offering import offer_answered
from webapp.actions.writing import batches, writing
from webapp.models import Bot, Campaign, Conversation, Item, Turn
from webapp.queries.campaigns import listed, reloaded
from webapp.queries.earlier import reported_bots
from webapp.queries.owed import prolific_study_of
from webapp.queries.stopping import affordable_until, bots_at_work, is_look_due, limit_reached
from webapp.queries.study import study_of
from webapp.stages import STAGES

logger = logging.getLogger(__name__)


def stop_where_due() -> None:
    for campaign in listed().filter(status=Campaign.Status.OPEN):
        if limit_reached(campaign):
            with writing(campaign.pk):
                _close(campaign, limit_reached(reloaded(campaign)))
        elif is_look_due(campaign):
            _take_look(campaign)
        if (until := affordable_until(campaign)) != campaign.affordable_until:
            with writing(campaign.pk):
                Campaign.objects.filter(pk=campaign.pk).update(affordable_until=until)
        if campaign.status == Campaign.Status.CLOSED:  # with no transaction open, since it calls out
            _pause_recruiting(campaign)


def _close(campaign: Campaign, reason: str | None) -> None:
    if reason and listed().filter(pk=campaign.pk, status=Campaign.Status.OPEN).update(stopped_by=reason):
        set_status(campaign, Campaign.Status.CLOSED)


def _pause_recruiting(campaign: Campaign) -> None:
    """Or Prolific would go on sending people to a closed door. The dashboard asks for it too, in case this fails."""
    if (study := prolific_study_of(campaign)) and study.is_recruiting:
        try:
            prolific_study.change_status(campaign, "pause")
        except InputError as error:
            logger.warning("The Prolific study of %s could not be paused: %s", campaign.slug, error)


def _take_look(campaign: Campaign) -> None:
    """The statistics run with no transaction open, so the look counts only if nothing has changed meanwhile."""
    look, rules = campaign.looks_taken + 1, campaign.rules
    working = set(bots_at_work(campaign))
    at_work = {at: bot for at, bot in enumerate(reported_bots(campaign, [])) if bot in working}
    campaign.looks_taken = look
    resting, reason = set[int](), ""
    if look < STAGES and rules.stop_early.needs_looks:  # after the last one there is nothing left to save
        if (study := study_of(campaign)).looks_taken != look:
            return
        resting, reason = _verdict(campaign, study, set(at_work))
    with writing(campaign.pk):
        current = reloaded(campaign)
        if (current.looks_taken, current.rules) != (look - 1, rules):
            return
        Campaign.objects.filter(pk=campaign.pk).update(looks_taken=look, is_sequential=current.needs_sequential_bounds)
        _rest(current, [at_work[at] for at in resting], [bot for at, bot in at_work.items() if at not in resting], look)
        if resting == set(at_work):
            _close(campaign, reason)
    logger.info("Campaign %s had look %s, and %s of its bots rest from it", campaign.slug, look, len(resting))


def _verdict(campaign: Campaign, study: Study, at_work: set[int]) -> tuple[set[int], str]:
    """With both rules, a narrow interval alone doesn't stop a bot that an open comparison needs."""
    rules = campaign.rules.stop_early
    narrow = narrow_bots(study, at_work, rules.margin / 100) if rules.margin else set()
    if narrow == at_work or not rules.decided or len(study.bots) == 1:
        return narrow, Campaign.Stop.MARGIN
    return decided_bots(study, at_work), Campaign.Stop.DECIDED


def _rest(campaign: Campaign, resting: list[Bot], others: list[Bot], look: int) -> None:
    Bot.objects.filter(pk__in=[bot.pk for bot in resting]).update(rests_since=look)
    for bot in others:  # a reply that it shares must go on being labelled
        is_its_too = Q(conversation__bot=bot) | Q(conversation__twins__bot=bot)
        Item.objects.filter(is_its_too, bot__in=resting).update(bot=bot)
    unanswered = Conversation.objects.filter(bot__in=resting, turns__status=Turn.Status.PENDING)
    for names in batches(list(unanswered.values_list("name", flat=True)) if others and campaign.size else []):
        offer_answered(campaign, names)  # the others' replies need wait for theirs no longer
