"""A campaign as the columns that its report is computed from."""

from collections import Counter, defaultdict

import numpy as np
from django.db.models import Count, Exists, OuterRef, Q

from evaluation import settling
from evaluation.records import TOO_LATE
from evaluation.study import BotFacts, Exclusions, Ids, MeasuredPerplexity, Replies, StatedPerplexity, Study, Votes
from webapp.models import Bot, Campaign, Conversation, Turn
from webapp.queries.chats import was_written_in
from webapp.queries.earlier import earlier_campaigns, on_own_contexts, rechecks_of, reported_bots
from webapp.queries.label_columns import LabelColumns, labels_on, peoples_labels
from webapp.queries.metric_columns import metrics_of
from webapp.queries.pieces import pieces
from webapp.queries.preferences import preferences_of
from webapp.queries.ratings import ratings_of
from webapp.queries.repeats import repeated_exclusions
from webapp.queries.replies import ITEM, STAGE, as_replies, scored, shared_again, turns_and_wholes

Ending = Conversation.Ending
IS_CHAT = Q(participant__isnull=False) | Q(ending__in=[Ending.FINISHED, Ending.ABANDONED, Ending.CLOSED])
IS_CHAT_OR_FAILED = IS_CHAT | Q(ending=Ending.FAILED)


def study_of(campaign: Campaign, alone: bool = False) -> Study:
    """`alone` leaves out the bots of the campaigns that it is compared with."""
    while True:
        before = _sweeping_changes(campaign)
        study = _read(campaign, [] if alone else earlier_campaigns(campaign))
        if _sweeping_changes(campaign) == before:
            return study
        campaign.refresh_from_db()


def _sweeping_changes(campaign: Campaign) -> tuple[int, set[int]]:
    """An import replaces conversations, and an exclusion marks labels all over, so reads around one don't add up."""
    excluded = campaign.participants.exclude(excluded=None).values_list("pk", flat=True)
    return campaign.imported_files.count(), set(excluded)


def _read(campaign: Campaign, earlier: list[Campaign]) -> Study:
    bots = reported_bots(campaign, earlier)
    place = {bot.pk: position for position, bot in enumerate(bots)}
    rechecked = Bot.objects.filter(campaign__in=[campaign, *earlier], is_recheck=True).values_list("pk", flat=True)
    with_rechecks = place | dict.fromkeys(rechecked, len(bots))
    every_label, is_counted, excluded = labels_on(with_rechecks)
    labels = every_label.chosen(is_counted)

    # Read after the labels, so that each label's turn is there while people go on labelling.
    every_turn, wholes = turns_and_wholes(with_rechecks)
    turns = shared_again(scored(every_turn, every_turn[:, STAGE], bots), every_label, is_counted)
    if excluded:
        excluded -= repeated_exclusions(turns)
    if any(bot.rests_since for bot in bots):  # in a dataset, the stages leave those labels out already
        excluded = Counter({key: count for key, count in excluded.items() if key[1] != TOO_LATE})
    if earlier:
        turns = on_own_contexts(turns, campaign, sum(bot.campaign_id == campaign.pk for bot in bots))
    settled_of, labels = _settled_of([campaign, *earlier], labels)
    first = labels.chosen(settling.places(labels.item) < settling.fewest_votes(settled_of)) if settled_of else labels

    exclusions, left_out = None, set()
    if excluded:
        parts = pieces(Conversation.objects.all(), place)
        left_out = {pk for part in parts for pk in part.filter(_is_left_out()).values_list("pk", flat=True)}
        exclusions = Exclusions(excluded, *_voted(every_label, turns), chats=len(left_out))
    counts = mishaps(bots, without=_is_left_out() if left_out else None)
    return Study(
        campaign.slug,
        campaign.name,
        any(each.simulated for each in (campaign, *earlier)),
        [_facts(bot, campaign, counts[bot.pk]) for bot in bots],
        *_voted(labels, turns),
        ratings_of(campaign, scored(wholes, wholes[:, -1], bots), labels, turns, first),
        live=campaign.is_interactive if campaign.takes_participants else None,
        metrics=metrics_of(campaign, place, left_out),
        exclusions=exclusions,
        vote_rule=campaign.rules.vote_rule,
        settled_of=settled_of,
        looks_taken=campaign.looks_taken,
        preferences=preferences_of(labels, place),
        rechecks=rechecks_of(campaign, earlier, every_turn, labels.votes()) if earlier else [],
    )


def _facts(bot: Bot, reported_in: Campaign, counts: Counter[str]) -> BotFacts:
    campaign = bot.campaign
    look = (bot.rests_since or max(campaign.looks_taken, 1)) if campaign.needs_sequential_bounds else None
    rests = bot.rests_since is not None and campaign == reported_in
    return BotFacts(bot.name, perplexity_of(bot), **counts, look=look, rests=rests)


def _settled_of(campaigns: list[Campaign], labels: LabelColumns) -> tuple[int | None, LabelColumns]:
    """The full number of raters, if replies were labelled only until settled; and the labels in a fitting order."""
    if full := [each.rules.raters for each in campaigns if each.rules.stop_when_settled]:
        return min(full), labels
    is_vote = ~np.isnan(labels.numbers("sensible"))
    votes = labels.chosen(is_vote).votes()
    if (raters := settling.raters_if_settled(votes)) is None:
        return None, labels
    in_order = np.flatnonzero(is_vote)[settling.possible_order(votes, raters)]
    return raters, labels.chosen(np.concatenate([in_order, np.flatnonzero(~is_vote)]))


def _is_left_out() -> Q:
    """A live chat whose labels are all excluded. Half of it was written by the person who gave them."""
    labels = peoples_labels().filter(item__conversation=OuterRef("pk"))
    return IS_CHAT_OR_FAILED & ~Exists(labels.filter(excluded=None)) & Exists(labels)


def _voted(labels: LabelColumns, turns: Ids) -> tuple[Replies, Votes]:
    votes = labels.votes()
    votes = settling.chosen(votes, np.isin(votes.item, turns[:, ITEM]) & ~np.isnan(votes.sensible))
    return as_replies(turns[np.isin(turns[:, ITEM], votes.item)]), votes


def perplexity_of(bot: Bot) -> MeasuredPerplexity | StatedPerplexity | None:
    if bot.stated_perplexity:
        return StatedPerplexity(**bot.stated_perplexity)
    return MeasuredPerplexity(**bot.perplexity) if bot.perplexity else None


def mishaps(bots: list[Bot], without: Q | None = None) -> dict[int, Counter[str]]:
    """For each bot: its chats, those abandoned, its failures, and its replies cut off at the token limit."""
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for bot in bots:
        for part in pieces(Conversation.objects.all(), [bot]):
            conversations = part.exclude(without) if without else part
            counts[bot.pk].update(
                conversations.filter(IS_CHAT_OR_FAILED, was_written_in()).aggregate(
                    chats=Count("pk", filter=IS_CHAT),
                    abandoned=Count("pk", filter=Q(ending=Ending.ABANDONED)),
                    failures=Count("pk", filter=Q(ending=Ending.FAILED)),
                ),
                cut_off=Turn.objects.filter(conversation__in=conversations, cut_off=True).count(),
            )
    return counts
