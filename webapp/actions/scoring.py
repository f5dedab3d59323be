"""Ordering automatic metrics, and storing their scores."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from evaluation.metrics.catalogue import CATALOGUE, JUDGE, marked
from evaluation.metrics.interface import Scored
from evaluation.records import InputError
from webapp import reach
from webapp.actions.jobs import held
from webapp.actions.writing import ConflictError, batches, writing
from webapp.bot_entries import check_kind
from webapp.models import Bot, Campaign, Job, Metric, Score
from webapp.queries.campaigns import reloaded
from webapp.queries.judges import judge_of
from webapp.queries.scores import Scorable, has_references, scorable

BATCH = 64
BASELINE_BATCH = 500
BASELINES = [name for name, info in CATALOGUE.items() if info.is_baseline]
DEFAULT_SCORER = "default"


@dataclass(frozen=True)
class Measured:
    metric: Metric
    dialogues: list[Scorable]
    scores: list[Scored]
    bots: dict[str, float] = field(default_factory=dict)  # by bot id


def order_scores(campaign: Campaign, names: Collection[str], scorer: str | None = None, trusted: bool = False) -> None:
    """Have every conversation scored. Those that have a score of this version keep it, so a second run resumes."""
    if scorer is not None:
        _check_scorer(campaign, names, scorer, trusted)
    for name in names:
        if kind := CATALOGUE[name].trained_kind:
            if (model := scorer or campaign.rules.scorers.get(name, DEFAULT_SCORER)) == DEFAULT_SCORER:
                raise InputError(f"{name} has no default model. Name a trained {kind.upper()} as the scorer.")
            check_kind(model, kind)
    if JUDGE in names:
        required_judge(campaign)
    if {"bleu", "nist"} & set(names) and not has_references(campaign):
        raise ConflictError(f"bleu and nist need reference replies, and {campaign.slug} has none.")
    conversations = list(scorable(campaign).order_by("bot", "pk").values_list("bot", "pk"))
    if not conversations:
        raise ConflictError(f"{campaign.slug} has no finished conversation to score yet.")
    with writing(campaign.pk):
        jobs = Job.objects.filter(bot__campaign=campaign, kind=Job.Kind.SCORES)
        jobs.filter(payload__metric__in=[*names, *BASELINES], payload__whole_campaign=True).delete()
        jobs.filter(payload__metric__in=[*names, *BASELINES], status=Job.Status.FAILED).delete()
        _order(conversations, names, whole_campaign=True, scorer=scorer)


def required_judge(campaign: Campaign) -> Bot:
    if (judge := judge_of(campaign)) is None:
        raise InputError(f"{campaign.slug} has no judge. Name one as the scorer, or on the report's page.")
    return judge


def order_as_they_end(campaign: Campaign, conversations: Iterable[tuple[int, int]]) -> None:
    """The campaign's own metrics for these (bot id, conversation id). Call it inside a transaction."""
    if campaign.automatic_metrics and not campaign.is_preview:
        _order(list(conversations), campaign.automatic_metrics, whole_campaign=False)


def score_corpus_anew(campaign: Campaign, any_bot: int) -> None:
    """For when conversations are deleted, since these metrics read them all together. Call it inside a transaction."""
    metrics = campaign.metrics.filter(name__in=[name for name, info in CATALOGUE.items() if info.scope == "corpus"])
    Score.objects.filter(metric__in=metrics).delete()
    for name in set(metrics.values_list("name", flat=True)):
        payload = {"metric": name, "whole_campaign": True}
        Job.objects.filter(bot__campaign=campaign, kind=Job.Kind.SCORES, payload__metric=name).delete()
        Job.objects.create(bot_id=any_bot, kind=Job.Kind.SCORES, payload=payload)


def _order(
    conversations: list[tuple[int, int]], names: Iterable[str], whole_campaign: bool, scorer: str | None = None
) -> None:
    by_bot: dict[int, list[int]] = {}
    for bot_id, conversation_id in conversations:
        by_bot.setdefault(bot_id, []).append(conversation_id)
    jobs = []
    # The baselines come with any metric, since a report must show them beside it.
    for name in dict.fromkeys([*BASELINES, *names]):
        payload = {"metric": name, "whole_campaign": whole_campaign}
        if scorer and CATALOGUE[name].takes_model:
            payload["scorer"] = scorer
        if CATALOGUE[name].scope == "corpus":
            jobs.append(Job(bot_id=min(by_bot), kind=Job.Kind.SCORES, payload=payload))
            continue
        for bot_id, ids in by_bot.items():
            if name == JUDGE and not whole_campaign and _join_waiting_job(bot_id, payload, ids):
                continue
            for batch in batches(ids, BASELINE_BATCH if name in BASELINES else BATCH):
                jobs.append(Job(bot_id=bot_id, kind=Job.Kind.SCORES, payload=payload | {"conversations": batch}))
    for job in jobs:
        if job.payload["metric"] in BASELINES:
            job.due_at -= timedelta(days=1)  # they take no time, so they go ahead of any long run
    Job.objects.bulk_create(jobs)


def _join_waiting_job(bot_id: int, payload: dict[str, Any], ids: list[int]) -> bool:
    """A bot's jobs run one at a time, so a remote judge's requests overlap only within a job."""
    waiting = Job.objects.filter(bot=bot_id, kind=Job.Kind.SCORES, status=Job.Status.WAITING)
    last = waiting.filter(**{f"payload__{key}": value for key, value in payload.items()}).order_by("pk").last()
    if last is None or len(joined := last.payload["conversations"] + ids) > BATCH:
        return False
    return bool(waiting.filter(pk=last.pk, payload=last.payload).update(payload=payload | {"conversations": joined}))


def _check_scorer(campaign: Campaign, names: Collection[str], scorer: str, trusted: bool) -> None:
    takers = [name for name in names if CATALOGUE[name].takes_model]
    if not takers or (len(takers) > 1 and not set(takers) <= {"fluency", "followup"} and scorer != DEFAULT_SCORER):
        raise InputError("A scorer is for flowscore, for coherence, or for fluency and followup. Score them apart.")
    if scorer in (DEFAULT_SCORER, *campaign.operator_scorers):
        return
    if not trusted:
        reach.confined_model(scorer)
        return
    with writing(campaign.pk):
        campaign.refresh_from_db()
        campaign.operator_scorers.append(scorer)
        campaign.save(update_fields=["operator_scorers"])


def model_for(job: Job) -> str | None:
    """Where a job's scorer model is on this machine, or None for the metric's default."""
    campaign = reloaded(job.bot.campaign)
    model = job.payload.get("scorer") or campaign.rules.scorers.get(job.payload["metric"], DEFAULT_SCORER)
    if model == DEFAULT_SCORER:
        return None
    return reach.any_model(model) if model in campaign.operator_scorers else reach.confined_model(model)


def begin_scoring(job: Job, scorer: str, version: str) -> Metric:
    """A scorer becomes the campaign's only now that it has loaded, so that a bad one breaks nothing later."""
    name = job.payload["metric"]
    with writing(job.bot.campaign_id):
        if not held(job.pk, job.ticket):
            raise ConflictError("A later run has taken its place.")
        campaign = reloaded(job.bot.campaign)
        if model := job.payload.get("scorer"):
            scorers = campaign.stored_rules.get("scorers", {}) | {name: model}
            campaign.stored_rules["scorers"] = {key: each for key, each in scorers.items() if each != DEFAULT_SCORER}
            campaign.save(update_fields=["stored_rules"])
        return metric_version(campaign, marked(name), scorer, version, CATALOGUE[name].better)


def metric_version(campaign: Campaign, name: str, scorer: str, version: str, better: str | None) -> Metric:
    """The row of this version, which from now on is the one reported."""
    with writing(campaign.pk):
        facts = {"scorer": scorer, "better": better, "used_at": timezone.now()}
        return campaign.metrics.update_or_create(name=name, version=version, defaults=facts)[0]


def store_part(job: Job, measured: Measured) -> None:
    """What a job got done before it failed. While it makes headway, it doesn't run out of attempts."""
    with writing(job.bot.campaign_id):
        if measured.scores and held(job.pk, job.ticket):
            store_scores(measured)
            Job.objects.filter(pk=job.pk).update(attempts=F("attempts") - F("failures"), failures=0)


def store_scores(measured: Measured) -> None:
    metric = measured.metric
    for batch in batches(zip(measured.dialogues, measured.scores, strict=True), 500):
        ids = [each.conversation_id for each, _ in batch]
        # An import may have replaced some conversations meanwhile.
        still_here = set(scorable(metric.campaign).filter(pk__in=ids).values_list("pk", flat=True))
        metric.scores.filter(conversation__in=still_here).delete()
        Score.objects.bulk_create(
            Score(
                metric=metric,
                bot_id=each.bot_id,
                conversation_id=each.conversation_id,
                value=scored.value,
                turns=[pair for pair in zip(each.positions, scored.turns, strict=False) if pair[1] is not None],
                detail=scored.detail or None,
                read=each.key,
            )
            for each, scored in batch
            if each.conversation_id in still_here
        )
    if measured.bots:
        metric.scores.filter(conversation=None).delete()
        Score.objects.bulk_create(Score(metric=metric, bot_id=int(pk), value=n) for pk, n in measured.bots.items())
