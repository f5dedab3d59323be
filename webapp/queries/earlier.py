"""Earlier campaigns whose bots join a campaign's report."""

from dataclasses import replace

import numpy as np

from evaluation.records import InputError
from evaluation.settling import chosen
from evaluation.study import Ids, Recheck, Replies, Votes
from webapp.models import Bot, Campaign, Conversation, Turn
from webapp.queries.campaigns import visible_to
from webapp.queries.chats import live_bots
from webapp.queries.label_columns import as_ids
from webapp.queries.metric_columns import turn_ids
from webapp.queries.replies import BOT, CONTEXT, ITEM, TURN, as_replies


def earlier_campaigns(campaign: Campaign) -> list[Campaign]:
    """Those that its owner can still see."""
    linked = list(campaign.compared_with.values_list("pk", flat=True))
    return list(visible_to(campaign.owner).filter(pk__in=linked).order_by("pk")) if linked else []


def check_comparable(campaign: Campaign, earlier: Campaign) -> None:
    if fault := _difference(campaign, earlier):
        raise InputError(f"compare_with: {fault}")


def _difference(campaign: Campaign, earlier: Campaign) -> str | None:
    if campaign == earlier:
        return "a campaign can't be compared with itself"
    if campaign.is_pairwise or earlier.is_pairwise:
        return "a pairwise campaign's scores hold only within it"
    if campaign.takes_participants and earlier.takes_participants and campaign.kind != earlier.kind:
        return f"{earlier.slug} is {earlier.kind}, and scores from two protocols don't compare"
    if fault := unequal_votes(campaign, earlier):
        return fault
    if contexts := context_keys_of(campaign):
        replies = Turn.objects.filter(conversation__bot__campaign=earlier, role="assistant")
        if missing := contexts - set(replies.values_list("context_key", flat=True)):
            return f"{earlier.slug} lacks {len(missing):,} of this campaign's {len(contexts):,} contexts"
    return None


def unequal_votes(campaign: Campaign, earlier: Campaign) -> str | None:
    both_collect = all(each.takes_participants and not each.is_interactive for each in (campaign, earlier))
    if both_collect and campaign.rules.vote_rule != "mean" and campaign.rules.raters != earlier.rules.raters:
        return (
            f"{earlier.slug} has {earlier.rules.raters} raters for each reply, and majorities of different sizes "
            "don't compare. Use as many raters, or the vote rule mean."
        )
    return None


def reported_bots(campaign: Campaign, earlier: list[Campaign]) -> list[Bot]:
    """Its own first. An earlier one's name says where it comes from."""
    borrowed = [bot for each in earlier for bot in each.bots.filter(is_recheck=False)]
    for bot in borrowed:
        bot.name = f"{bot.name} ({bot.campaign.slug})"
    return [*campaign.bots.filter(is_recheck=False), *borrowed]


def on_own_contexts(turns: Ids, campaign: Campaign, own_bots: int) -> Ids:
    """An earlier campaign's other contexts could be easier or harder."""
    if (contexts := context_keys_of(campaign)) is None:
        return turns
    return turns[(turns[:, BOT] < own_bots) | np.isin(turns[:, CONTEXT], as_ids(list(contexts)))]


def context_keys_of(campaign: Campaign) -> set[int] | None:
    """None where its bots don't answer fixed contexts."""
    if not campaign.data_files.filter(purpose="contexts").exists():
        return None
    replies = Turn.objects.filter(conversation__bot=live_bots(campaign)[0]).exclude(status=Turn.Status.GIVEN)
    return set(replies.values_list("context_key", flat=True))


def rechecks_of(campaign: Campaign, earlier: list[Campaign], turns: Ids, votes: Votes) -> list[Recheck]:
    rechecks = []
    labelled = turns[np.isin(turns[:, ITEM], votes.item)]
    row_of = dict(zip(labelled[:, TURN].tolist(), range(len(labelled)), strict=True))
    for each in earlier:
        copies = Conversation.objects.filter(bot__campaign=campaign, bot__is_recheck=True, origin__bot__campaign=each)
        origin, copy, position = as_ids(list(copies.values_list("origin", "pk", "items__position"))).reshape(-1, 3).T
        both = zip(turn_ids(origin, position).tolist(), turn_ids(copy, position).tolist(), strict=True)
        pairs = [(row_of[then], row_of[now]) for then, now in both if then in row_of and now in row_of]
        if pairs:
            replies = _as_two_bots(as_replies(labelled[as_ids(pairs).T.ravel()]))
            rechecks.append(Recheck(each.slug, replies, chosen(votes, np.isin(votes.item, replies.item))))
    return rechecks


def _as_two_bots(replies: Replies) -> Replies:
    return replace(replies, bot=np.repeat([0, 1], len(replies.item) // 2))
