"""Naming a campaign's judge."""

from collections.abc import Collection

from bots.scorers.judge.entries import JudgeSpec, judge_entry
from evaluation.metrics.catalogue import JUDGE
from evaluation.records import InputError
from webapp.actions.creating import configured
from webapp.actions.scoring import DEFAULT_SCORER, order_scores
from webapp.actions.writing import writing
from webapp.models import Bot, Campaign, Job, Judge
from webapp.queries.campaigns import reloaded
from webapp.queries.judges import judge_of
from webapp.queries.scores import scorable


def appoint(campaign: Campaign, entry: JudgeSpec, trusted: bool = False) -> None:
    """It takes the place of any other, and is asked about every conversation, as each ends."""
    before = judge_of(campaign) or Bot(spec={})
    stays = {name for name in ("url", "model") if getattr(entry, name, None) == (before.spec or {}).get(name)}
    if len(stays) == 2 and entry.model_fields_set <= {"kind", "name", "url", "model", "key"}:  # a new key, say
        entry = judge_entry((before.spec or {}) | entry.model_dump(include=entry.model_fields_set))
    is_operators = before.by_operator and len(stays) == 2 and not getattr(entry, "key_env", None)
    judge = configured(Bot(by_operator=trusted or is_operators), entry)
    if "url" in stays and "key" not in entry.model_fields_set:  # a key never follows a judge to another address
        judge.sealed_key = before.sealed_key
    with writing(campaign.pk):
        Judge.keep(campaign.pk, judge)
        _drop_jobs(campaign)
        _judge_as_they_end(campaign, campaign.takes_participants)
    if scorable(campaign).exists():
        order_scores(campaign, [JUDGE])


def dismiss(campaign: Campaign) -> None:
    """Its key goes with it, and its answers stay."""
    with writing(campaign.pk):
        Judge.objects.filter(campaign=campaign).delete()
        _drop_jobs(campaign)
        _judge_as_they_end(campaign, False)


def _judge_as_they_end(stale: Campaign, wanted: bool) -> None:
    campaign = reloaded(stale)
    if (JUDGE in campaign.automatic_metrics) != wanted:
        others = [name for name in campaign.automatic_metrics if name != JUDGE]
        campaign.stored_rules["metrics"] = [*others, JUDGE] if wanted else others
        campaign.save(update_fields=["stored_rules"])


def _drop_jobs(campaign: Campaign) -> None:
    Job.objects.filter(bot__campaign=campaign, kind=Job.Kind.SCORES, payload__metric=JUDGE).delete()


def scorer_as_judge(names: Collection[str], scorer: object) -> JudgeSpec:
    if set(names) != {JUDGE}:
        raise InputError("A judge is no scorer for other metrics. Score them apart.")
    if scorer == DEFAULT_SCORER:
        raise InputError("There is no default judge. Name a model.")
    return judge_entry(scorer)
