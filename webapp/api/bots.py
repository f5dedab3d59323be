"""Changing and trying a bot."""

import secrets
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from bots.specs import RecordedMessage, Settings
from webapp.actions.bots import change_bot
from webapp.actions.jobs import order_trial
from webapp.actions.writing import ConflictError
from webapp.api.base import ResearcherView
from webapp.models import Bot, Job
from webapp.spec import validated


class NewTrial(Settings):
    messages: list[RecordedMessage] = Field(min_length=1, max_length=1000)
    seed: int | None = Field(None, ge=0, lt=2**31)


class Trial(BaseModel):
    id: int
    status: Literal["pending", "done", "failed"]
    reply: dict[str, Any] | None = Field(description="Its text, candidates, seed and revision.")
    error: str | None


def described_bot(bot: Bot) -> dict[str, Any]:
    facts = {"id": bot.pk, "name": bot.name, "kind": bot.kind, "has_key": bool(bot.sealed_key)}
    return facts | (bot.spec or {}) | {"perplexity": bot.stated_perplexity}


def described_trial(job: Job) -> dict[str, Any]:
    status = job.status if job.status in (Job.Status.DONE, Job.Status.FAILED) else "pending"
    return {"id": job.pk, "status": status, "reply": job.result, "error": job.error or None}


class OneBotView(ResearcherView):
    def bot(self) -> Bot:
        return get_object_or_404(self.campaign().bots, pk=self.kwargs["bot"])


class BotView(OneBotView):
    @extend_schema(request=dict, responses=dict)
    def patch(self, request: Request, slug: str, bot: int) -> Response:
        """Change a bot's settings. Once it has met participants, only key, concurrency, timeout and perplexity."""
        return Response(described_bot(change_bot(self.bot(), self.changes())))


class TrialsView(OneBotView):
    @extend_schema(request=NewTrial, responses={202: Trial})
    def post(self, request: Request, slug: str, bot: int) -> Response:
        """Ask the bot for a reply that is no part of the campaign. Poll the trial for it."""
        tried, body = self.bot(), validated(NewTrial, request.data)
        if tried.spec is None:
            raise ConflictError("Only this bot's turns are known, so it can't be asked for a reply.")
        seed = secrets.randbits(31) if body.seed is None else body.seed
        return Response(described_trial(order_trial(tried, body.model_dump()["messages"], seed)), 202)


class TrialView(OneBotView):
    @extend_schema(responses=Trial)
    def get(self, request: Request, slug: str, bot: int, trial: int) -> Response:
        return Response(described_trial(get_object_or_404(self.bot().jobs, kind=Job.Kind.TRIAL, pk=trial)))
