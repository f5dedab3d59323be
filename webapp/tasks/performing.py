"""What each kind of job does."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from statistics import median
from typing import Any

import bots
from bots import scorers
from bots.scorers import judge
from bots.scorers.judge.answers import UnfinishedError
from evaluation.metrics import CATALOGUE, corpus_version, score_corpus
from evaluation.metrics.catalogue import JUDGE
from evaluation.metrics.interface import Scorer
from evaluation.records import InputError
from evaluation.release.hiding import without_place
from webapp import pool
from webapp.actions import outcomes, scoring
from webapp.keys import key_of
from webapp.models import Job
from webapp.outages import DATABASE_OUTAGE
from webapp.queries.bots import located, pool_file, prompts_for, reference_for, runnable_entry
from webapp.queries.scores import all_dialogues, not_yet_scored
from webapp.tasks.resending import first_answer
from webapp.tasks.texts import stored_pool

logger = logging.getLogger(__name__)


HUNG_SECONDS = 15
WARM_UP_CHAT = [
    "Hi!",
    "Hello! How has your day been?",
    "Quiet so far. I went for a walk before it started to rain.",
    "That sounds nice. I spent the morning repainting my kitchen, and now I can't stand the colour.",
    "Oh no. Which colour did you choose?",
    "A very bright yellow. Should I get used to it, or start again next weekend?",
]
_warming_up = threading.Lock()  # timed together, local bots would all seem slow
_scoring = threading.Lock()  # one batch of dialogues in memory, however many bots there are


def on_database[T](job: Job, function: Callable[..., T], *args: Any) -> T:
    return pool.briefly(function, *args).result() if job.is_live else pool.for_task(function, *args)


def perform(job: Job) -> Any:
    if outcomes.is_out_of_attempts(job):
        raise bots.BotError("The worker stopped each time that it tried this. The model may not fit in memory.")
    try:
        with nullcontext() if job.is_live or job.kind == Job.Kind.WARM_UP else bots.background():
            if job.kind == Job.Kind.SCORES:
                return _scores(job)
            entry = pool.for_task(runnable_entry, job.bot) if job.bot.kind == "recorded" else job.bot.entry()
            entry, addresses = located(job.bot, entry)
            file = on_database(job, pool_file, job.bot) if job.bot.has_pool else None
            texts = stored_pool(file, job.bot.campaign.code_salt) if file else None
            if job.kind == Job.Kind.PERPLEXITY:
                return bots.measure_perplexity(entry, pool.for_task(reference_for, job.bot), texts)
            work = partial(WORK[job.kind], job, bots.load(entry, addresses, texts))
            if job.kind == Job.Kind.LIVE_REPLY and job.bot.kind == "openai":
                return first_answer(work, max(HUNG_SECONDS, 3 * median(job.bot.reply_seconds or [0])))
            return work()
    except (bots.BotError, *DATABASE_OUTAGE):
        raise
    except InputError as error:
        raise bots.BotError(str(error)) from None
    except Exception as error:
        logger.exception("A job failed unexpectedly")
        raise bots.BotError(f"An unexpected {type(error).__name__}; see the worker's log.", retry=True) from error


def _replies(job: Job, bot: bots.Bot) -> dict[int, bots.Reply]:
    replies = {}
    for turn_id, (name, messages) in on_database(job, prompts_for, job.payload["turns"]).items():
        seed = key_of(job.bot.campaign.rules.seed, job.bot.name, name, len(messages)) % 2**31
        replies[turn_id] = bot.reply(messages, seed=seed)
    return replies


def _trial(job: Job, bot: bots.Bot) -> bots.Reply:
    return bot.reply(job.payload["messages"], seed=job.payload["seed"])


def _warm_up(job: Job, bot: bots.Bot) -> list[float]:
    chat = [{"role": ("assistant", "user")[at % 2], "content": text} for at, text in enumerate(WARM_UP_CHAT)]
    seconds = []
    with _warming_up if job.bot.local_models else nullcontext():
        if job.bot.local_models:
            bot.reply(chat[:2])  # loads the model, which no later reply has to
        for length in (2, 4, 6):
            started = time.monotonic()
            bot.reply(chat[:length], seed=length)
            seconds.append(round(time.monotonic() - started, 3))
    return seconds


def _scores(job: Job) -> scoring.Measured:
    name = job.payload["metric"]
    if CATALOGUE[name].scope == "corpus":
        dialogues = pool.for_task(all_dialogues, job.bot.campaign)
        result = score_corpus(name, [each.dialogue for each in dialogues])
        metric = pool.for_task(scoring.begin_scoring, job, *corpus_version(name))
        return scoring.Measured(metric, dialogues, result.dialogues, result.bots)
    if name == JUDGE:
        bot = pool.for_task(scoring.required_judge, job.bot.campaign)
        with _scoring if bot.is_local else nullcontext():
            return _scored_by(judge.load(*located(bot, bot.entry())), job)
    with _scoring if CATALOGUE[name].takes_model else nullcontext():
        return _scored_by(scorers.load(name, pool.for_task(scoring.model_for, job)), job)


def _scored_by(scorer: Scorer, job: Job) -> scoring.Measured:
    shown = without_place(scorer.name).removeprefix("[private]/")  # reports are shared
    metric = pool.for_task(scoring.begin_scoring, job, shown, scorer.version)
    dialogues = pool.for_task(not_yet_scored, job.payload["conversations"], metric)
    try:
        scores = scorer.score([each.dialogue for each in dialogues]) if dialogues else []
    except UnfinishedError as error:
        part = scoring.Measured(metric, [dialogues[at] for at in error.scores], list(error.scores.values()))
        pool.for_task(scoring.store_part, job, part)
        raise
    return scoring.Measured(metric, dialogues, scores)


WORK: dict[str, Callable[[Job, bots.Bot], Any]] = {
    Job.Kind.LIVE_REPLY: _replies,
    Job.Kind.STATIC_REPLIES: _replies,
    Job.Kind.TRIAL: _trial,
    Job.Kind.WARM_UP: _warm_up,
}
