"""Making a campaign from its definition, or from another campaign."""

from django.contrib.auth.models import User

from bots.specs import BotSpec, ModelSpec
from evaluation.records import InputError
from webapp import reach
from webapp.actions import follow_ups
from webapp.actions.hidden import building, check_slug_is_free, reveal
from webapp.actions.jobs import order_perplexity
from webapp.actions.recorded_chats import offer_recorded
from webapp.actions.static_replies import order_replies
from webapp.actions.wording import revise
from webapp.actions.writing import ConflictError, writing
from webapp.bot_entries import check_kind
from webapp.definition import Definition
from webapp.models import Bot, Campaign, Judge
from webapp.models.campaigns import TYPING_SECONDS
from webapp.queries.chats import live_bots
from webapp.queries.earlier import earlier_campaigns
from webapp.queries.instructions import extra_seconds
from webapp.queries.judges import judge_of
from webapp.queries.wording import own_texts
from webapp.spec import CHECK_FIELDS, CampaignSpec, validated


def create_campaign(owner: User, definition: Definition) -> Campaign:
    spec = definition.spec
    check_slug_is_free(spec.slug)
    bots = [configured(Bot(by_operator=entry.name in definition.operator_bots), entry) for entry in spec.bots]
    judge = spec.judge and configured(Bot(by_operator=definition.operator_judge), spec.judge)
    for model in set(spec.scorers.values()) - definition.operator_scorers:
        reach.confined_model(model)
    earlier = follow_ups.campaigns_called(spec.compare_with, "compare_with", owner)
    data, rules, source = dict(definition.data), spec.rules(), None
    if spec.second_opinion_of:
        [source] = follow_ups.campaigns_called([spec.second_opinion_of], "second_opinion_of", owner)
    elif spec.bots and spec.kind != Campaign.Kind.INTERACTIVE and "contexts" not in data:
        data["contexts"], sample = follow_ups.contexts_of(earlier)
        rules["sample"] = spec.sample or sample
    # Participants' chats go in no data file, where a withdrawal would miss them.
    chats = follow_ups.chats_of(source) if source else data.get("conversations")
    fields = {
        "second_opinion_of": source,
        "name": spec.name or spec.slug,
        "kind": spec.kind,
        "stored_rules": rules,
        "further_questions": sorted(question.name for question in spec.questions),
        "operator_scorers": sorted(definition.operator_scorers),
    }
    with building(owner, **fields) as campaign:
        with writing(campaign.pk):
            for purpose, rows in data.items():
                campaign.data_files.create(purpose=purpose, conversations=rows)
            if judge:
                Judge.keep(campaign.pk, judge)
            for bot in bots:
                bot.campaign = campaign
                bot.save()
                order_perplexity(bot)
        if contexts := data.get("contexts"):
            order_replies(campaign, bots, contexts)
        elif chats:
            offer_recorded(campaign, chats)
        if campaign.is_pairwise and not campaign.size:
            raise InputError("A pairwise campaign needs two bots or more.")
        with writing(campaign.pk):
            follow_ups.compare_with(campaign, earlier)
            campaign.extra_seconds = extra_seconds(campaign, chats)
            revise(campaign, definition.wording)
        reveal(campaign, spec.slug, Campaign.Status.DRAFT)
    return campaign


def configured(bot: Bot, entry: BotSpec) -> Bot:
    try:
        if not bot.by_operator:
            reach.check(entry.model_dump())
        if isinstance(entry, ModelSpec):
            check_kind(entry.model, entry.kind)
        if reranker := getattr(entry, "reranker", None):
            check_kind(reranker, "bert-sl")
    except InputError as error:
        raise InputError(f"{entry.name}: {error}") from None
    bot.name = entry.name
    bot.spec = entry.model_dump(exclude={"key", "key_env", "replies", "knowledge", "checkpoints", "perplexity"})
    bot.stated_perplexity = entry.model_dump()["perplexity"]
    if bot.is_human:
        bot.reply_seconds = TYPING_SECONDS
    bot.set_key(getattr(entry, "key", None))
    return bot


def copy_campaign(owner: User, original: Campaign, slug: str, name: str | None) -> Campaign:
    """A draft with the same bots, data and rules, and no labels."""
    if not original.takes_participants:
        raise ConflictError("This campaign holds only imported labels, so it has no set-up to copy.")
    data = {file.purpose: file.conversations for file in original.data_files.all()}
    bots, judge = live_bots(original), judge_of(original)
    # Keys and private bots are lent with a shared campaign, and a copy would keep them after the sharing ends.
    if not (is_owner := owner.pk == original.owner_id):
        for bot in filter(None, [*bots, judge]):
            bot.set_key(None)
    fields = {
        **original.stored_rules,
        "slug": slug,
        "study_id": None,
        "name": name or f"{original.name[:190]} (copy)",
        "kind": original.kind,
        "compare_with": [each.slug for each in earlier_campaigns(original)],
        "second_opinion_of": original.second_opinion_of and original.second_opinion_of.slug,
        "bots": [bot.entry() | ({"replies": "stored"} if bot.kind == "recorded" else {}) for bot in bots],
        "judge": judge and judge.entry(),
        **{purpose: "stored" for purpose in ("contexts", "conversations") if purpose in data},
    }
    trusted = frozenset(bot.name for bot in bots if bot.by_operator and is_owner)
    scorers = frozenset(original.operator_scorers if is_owner else [])
    spec, trusts_judge = validated(CampaignSpec, fields), bool(judge and judge.by_operator and is_owner)
    return create_campaign(owner, Definition(spec, data, trusted, scorers, own_texts(original), trusts_judge))


def ask_second_opinion(owner: User, source: Campaign, slug: str, name: str | None) -> Campaign:
    """The raters read the same instructions, answer the same questions, and are checked in the same way."""
    kept = source.rules.model_dump(include={"questions", "language", *CHECK_FIELDS})
    fields = {"slug": slug, "name": name or f"{source.name[:180]} (second opinion)", "second_opinion_of": source.slug}
    checks = {file.purpose: file.conversations for file in source.data_files.filter(purpose__in=CHECK_FIELDS)}
    return create_campaign(owner, Definition(validated(CampaignSpec, kept | fields), checks, wording=own_texts(source)))
