from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from bots.scorers.judge.entries import JudgeSpec, judge_entry
from evaluation.metrics.catalogue import CATALOGUE, JUDGE
from evaluation.records import InputError
from webapp.actions.judging import appoint, scorer_as_judge
from webapp.actions.outcomes import retry_failed
from webapp.actions.scoring import BASELINES, DEFAULT_SCORER, order_scores
from webapp.bot_entries import localised, located
from webapp.documents import read_document
from webapp.management.base import TurnmarkCommand, campaign_called
from webapp.management.waiting import wait_for_jobs
from webapp.models import Job


def _judge(names: list[str], scorer: str) -> JudgeSpec:
    path = Path(scorer).expanduser()
    is_file = path.is_file() or path.suffix in (".yaml", ".yml", ".json")
    entry = scorer_as_judge(names, read_document(path) if is_file else scorer)
    return judge_entry(localised(entry, path.parent if is_file else Path.cwd()))


class Command(TurnmarkCommand):
    help = "Computes automatic metrics, and returns when they are stored. Run again, it resumes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("--metric", nargs="+", action="extend", choices=["perplexity", *CATALOGUE], required=True)
        parser.add_argument(
            "--scorer",
            metavar="MODEL",
            help=f"The model to score with from now on, or {DEFAULT_SCORER}. For judge, also a file with a bot entry.",
        )

    def handle(self, *, slug: str, metric: list[str], scorer: str | None, **options: Any) -> None:
        campaign, kinds = campaign_called(slug), []
        if "perplexity" in metric:
            if not campaign.data_files.filter(purpose="reference").exists():
                raise InputError(f"{slug} has no reference conversations to measure perplexity on.")
            retry_failed(campaign, [Job.Kind.PERPLEXITY])
            kinds.append(Job.Kind.PERPLEXITY)
        if names := [name for name in metric if name != "perplexity"]:
            if scorer and JUDGE in names:
                appoint(campaign, _judge(names, scorer), trusted=True)
            else:
                if scorer not in (None, DEFAULT_SCORER):
                    scorer = located(str(scorer), Path.cwd())
                order_scores(campaign, names, scorer, trusted=True)
            kinds.append(Job.Kind.SCORES)
        wait_for_jobs(campaign, kinds, "Scoring", [*names, *BASELINES])
