"""A campaign as a dataset to publish."""

import hashlib
from dataclasses import replace
from typing import IO, Any

from django.utils import timezone

from evaluation.release.facts import Facts
from evaluation.release.hiding import Hider, each_text, without_place
from evaluation.report import build_report
from webapp import reporting
from webapp.models import Bot, Campaign
from webapp.models.releases import Release
from webapp.queries.bots import pool_file, pool_texts
from webapp.queries.checks import check_items
from webapp.queries.earlier import earlier_campaigns
from webapp.queries.masks import masks_of
from webapp.queries.records import all_records
from webapp.queries.study import study_of
from webapp.queries.texts import options_of
from webapp.queries.wording import current_content
from webapp.release_spec import Details, ScoringRules
from webapp.spec import CHECK_FIELDS

# Named one by one, so that no rule that is added later, and may be a secret, gets out unnoticed.
_OF_ANY_CROWD = {"marketplace", "pay", "currency", "language", "hold_minutes", "seed", "metrics", "scorers"}
_OF_CHATS = {"conversations_per_bot", "conversations_per_participant", "bot_turns", "reply_delay", "chats_at_once"}
_OF_ITEMS = {"raters", "items_per_participant", "sample"}
_PUBLIC_RULES = {
    "imported": set(),
    "static": {*_OF_ANY_CROWD, *CHECK_FIELDS, *_OF_ITEMS},
    "pairwise": {*_OF_ANY_CROWD, *CHECK_FIELDS, *_OF_ITEMS, "opponents"},
    "interactive": {*_OF_ANY_CROWD, *CHECK_FIELDS, *_OF_CHATS, "replies_per_bot"},
}


def details_of(campaign: Campaign) -> Details:
    return Details(**Release.objects.filter(campaign=campaign).values_list("details", flat=True).first() or {})


def write_release(campaign: Campaign, target: IO[bytes]) -> None:
    """Its parts agree only if the database stands still: see `actions.releases.released_zip`."""
    from evaluation.release.archive import Archive  # it brings pyarrow, which a server seldom needs

    masks = masks_of(campaign)
    hider = Hider(masks, {question.name for question in campaign.rules.questions}, options_of(campaign))
    with Archive(target) as archive:
        tally = archive.add_conversations(map(hider.conversation, all_records(campaign)), campaign.simulated)
        study = hider.study(study_of(campaign, alone=True), campaign.further_questions)
        study = replace(study, name=masks.without_secrets(study.name))
        known = each_text(_set_up(campaign, tally.versions), masks.without_secrets)
        facts = Facts(build_report(study), tally, timezone.now().date(), **known)
        archive.add_documents(facts, reporting.rendered(study, "html"))


def _set_up(campaign: Campaign, versions: set[str | None]) -> dict[str, Any]:
    kind = campaign.kind if campaign.takes_participants else "imported"
    scoring = set(ScoringRules.model_fields) - (set() if campaign.rules.stop_when_settled else {"raters"})
    rules = campaign.rules.model_dump(include={*scoring, *_PUBLIC_RULES[kind]})
    if campaign.takes_participants:
        rules["stop_early"] = campaign.rules.stop_early.model_dump(exclude={"budget"})
    wordings = campaign.wordings.order_by("pk") if campaign.takes_participants else ()
    return {
        "kind": kind,
        "rules": rules | ({"scorers": each_text(rules["scorers"], without_place)} if "scorers" in rules else {}),
        "bots": [_settings(bot) for bot in campaign.bots.all()],
        "progress": {"is_sequential": campaign.needs_sequential_bounds, "looks_taken": campaign.looks_taken},
        "stopped_by": campaign.stopped_by and Campaign.Stop(campaign.stopped_by).label,
        "earlier": len(earlier_campaigns(campaign)),
        "is_second_opinion": campaign.second_opinion_of_id is not None,
        "questions": current_content(campaign)["questions"] if campaign.takes_participants else rules["questions"],
        "wordings": {row.version: row.content for row in wordings if row.version in {*versions, campaign.wording}},
        "checks": {name: check_items(campaign, name) for name in CHECK_FIELDS if rules.get(name, "none") != "none"},
        **details_of(campaign).model_dump(),
    }


def _settings(bot: Bot) -> dict[str, Any]:
    spec = {name: value for name, value in (bot.spec or {}).items() if name != "url"}
    public = {name: value if name == "system" else each_text(value, without_place) for name, value in spec.items()}
    stated = {"perplexity": bot.stated_perplexity} if bot.stated_perplexity else {}
    stopped = {"rests_since": bot.rests_since} if bot.rests_since else {}
    if file := pool_file(bot):
        texts = pool_texts(file)
        public["pool"] = {"texts": len(texts), "sha256": hashlib.sha256("\n".join(texts).encode()).hexdigest()}
    return {**public, "name": bot.name, "kind": "recheck" if bot.is_recheck else bot.kind, **stated, **stopped}
