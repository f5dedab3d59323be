"""Campaigns that build on an earlier one: a second opinion on its chats, or new bots set against its old ones."""

from itertools import cycle

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef

from evaluation import records
from evaluation.records import InputError
from webapp.actions.offering import offer, resize
from webapp.actions.storing import store
from webapp.actions.writing import batches
from webapp.definition import Rows
from webapp.keys import key_of
from webapp.models import Campaign, Conversation, Turn
from webapp.models.campaigns import RECHECK_PREFIX
from webapp.queries.campaigns import visible_to
from webapp.queries.chats import messages_of
from webapp.queries.earlier import check_comparable, context_keys_of
from webapp.queries.label_columns import peoples_labels
from webapp.queries.records import as_records
from webapp.stages import stages_of


def campaigns_called(slugs: list[str], field: str, *researchers: User) -> list[Campaign]:
    found = []
    for slug in dict.fromkeys(slugs):
        if not all(visible_to(researcher).filter(slug=slug).exists() for researcher in researchers):
            raise InputError(f"{field}: there is no campaign called {slug} that this one's owner can see")
        found.append(Campaign.objects.get(slug=slug))
    return found


def chats_of(source: Campaign) -> Rows:
    """Every chat that has ended with a label that counts. Leaving out the abandoned ones would flatter the bots."""
    if not source.is_interactive:
        raise InputError(f"second_opinion_of: {source.slug} has no live chats")
    counted = peoples_labels().filter(item__conversation=OuterRef("pk"), item__position__isnull=False, excluded=None)
    chats = Conversation.objects.filter(Exists(counted), bot__campaign=source, participant__isnull=False)
    rows = [
        {"id": record.id, "bot": record.bot, "messages": record.chat(), "origin": pk}
        for ids in batches(list(chats.exclude(ending="").order_by("pk").values_list("pk", flat=True)))
        for pk, record in as_records(Conversation.objects.filter(pk__in=ids), with_extra=False).items()
    ]
    if not rows:
        raise InputError(f"second_opinion_of: {source.slug} has no chat that has ended yet")
    return rows


def contexts_of(earlier: list[Campaign]) -> tuple[Rows, int | None]:
    """With the size of their sample, which then draws the same ones."""
    for each in earlier:
        if file := each.data_files.filter(purpose="contexts").first():
            return file.conversations, each.rules.sample
    raise InputError(f"contexts: is required, since {earlier[0].slug} has no file of them")


def compare_with(campaign: Campaign, earlier: list[Campaign]) -> None:
    """The caller holds the campaign's lock."""
    known = set(campaign.compared_with.all())
    for each in earlier:
        check_comparable(campaign, each)
        if each not in known and campaign.takes_participants and not campaign.is_interactive:
            _offer_recheck(campaign, each)
    for each in known - set(earlier):
        unseen = Conversation.objects.filter(bot__in=campaign.bots.filter(is_recheck=True), origin__bot__campaign=each)
        resize(campaign, -unseen.filter(assignments=None).delete()[1].get(Conversation._meta.label, 0))
    campaign.bots.filter(is_recheck=True, conversations=None).delete()
    campaign.compared_with.set(earlier)


def _offer_recheck(campaign: Campaign, earlier: Campaign) -> None:
    """They go in the queues of the campaign's own bots, so that the whole crowd meets them and can't tell."""
    name = RECHECK_PREFIX + earlier.slug
    if campaign.bots.filter(name=name).exists() or not (sample := _sample(campaign, earlier)):
        return
    queues = cycle(campaign.bots.filter(is_recheck=False).values_list("pk", flat=True))
    campaign.bots.create(name=name, is_recheck=True)
    stages = stages_of(sample)
    copies = [
        records.Conversation(
            [records.Message(role, text) for at, _, role, text in messages_of(origin) if at <= position],  # type: ignore[arg-type]
            copy_name,
            name,
            stage=stages[copy_name],
        )
        for copy_name, (origin, position) in sample.items()
    ]
    rows = store(campaign, copies)
    for row in rows:
        row.origin_id = sample[row.name][0]
    Conversation.objects.bulk_update(rows, ["origin"])
    for row, queue in zip(rows, queues, strict=False):
        offer([(row, sample[row.name][1])], campaign.rules.raters, campaign.spared_at_first, bot_id=queue)
    resize(campaign, len(rows))


def _sample(campaign: Campaign, earlier: Campaign) -> dict[str, tuple[int, int]]:
    """By a name for its copy: a labelled reply's conversation and position. No conversation gives two.

    None holds a participant's words, since the same person may come again.
    """
    counted = peoples_labels().filter(item=OuterRef("item"), excluded=None)
    turns = Turn.objects.filter(Exists(counted), conversation__bot__in=earlier.bots.filter(is_recheck=False))
    fields = ("conversation__bot__name", "conversation__name", "conversation", "position", "context_key")
    contexts = context_keys_of(campaign)
    turns = turns.filter(conversation__same_as=None, conversation__responder=None, conversation__origin=None)
    replies = sorted(turns.values_list(*fields), key=lambda row: key_of(*row[:4]))
    sample: dict[str, tuple[int, int]] = {}
    for bot, name, conversation, position, context in replies:
        if len(sample) < campaign.rules.recheck and (contexts is None or context in contexts):
            sample.setdefault(f"{bot}: {name}"[:200], (conversation, position))
    return sample
