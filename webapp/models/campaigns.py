import re
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models

from bots import BotError
from bots.specs import KINDS, LocalSpec, ModelSpec
from webapp.models.participants import new_secret
from webapp.models.sealing import sealed, unsealed
from webapp.questions import SSA_QUESTIONS, Question
from webapp.spec import Rules, usual_metrics

LOCAL_KINDS = [kind for kind, spec in KINDS.items() if issubclass(spec, ModelSpec)]
TYPING_SECONDS = [5, 8, 12]  # a human bot's reply times, until its own are known
RECHECK_PREFIX = "relabelled from "  # starts a recheck's name, by which an import knows it
INSTANT_REPLIES_AT_ONCE = 64  # for bots that have no such setting


class Campaign(models.Model):
    class Kind(models.TextChoices):
        STATIC = "static"
        INTERACTIVE = "interactive"
        PAIRWISE = "pairwise"

    class Stop(models.TextChoices):
        NONE = ""
        DECIDED = "decided", "its comparisons were decided"
        MARGIN = "margin", "its intervals were narrow enough"
        LABELS = "labels", "it reached its limit on labels"
        BUDGET = "budget", "its budget was spent"

    class Status(models.TextChoices):
        HIDDEN = "hidden"  # being built or being deleted
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    slug = models.CharField(max_length=80, unique=True)
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=20, choices=Kind)
    status = models.CharField(max_length=10, choices=Status)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="owned_campaigns")
    shared_with = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="shared_campaigns")
    stored_rules = models.JSONField(default=dict)
    size = models.PositiveIntegerField(default=0)  # static: the items that participants are to label
    extra_seconds = models.FloatField(default=0)  # how much longer than a plain reply its usual item takes
    looks_taken = models.PositiveSmallIntegerField(default=0)
    is_sequential = models.BooleanField(default=False)  # some look could have stopped it, whatever its rules are now
    affordable_until = models.BigIntegerField(null=True)  # the first rank that its limits would leave unfinished
    stopped_by = models.CharField(max_length=10, choices=Stop, default=Stop.NONE)
    compared_with = models.ManyToManyField("self", symmetrical=False, related_name="follow_ups")
    second_opinion_of = models.ForeignKey("self", models.SET_NULL, null=True, related_name="second_opinions")
    simulated = models.BooleanField(default=False)
    further_questions = models.JSONField(default=list)  # those that its labels answer, besides SSA's two
    operator_scorers = models.JSONField(default=list)  # models that the operator named, which may be any folder
    wording = models.CharField(max_length=8, default="")  # the version that newcomers get
    ids_dropped = models.BooleanField(default=False)  # and it has not been opened since
    code_salt = models.CharField(max_length=32, default=new_secret)  # of the codes that all participants share
    created_at = models.DateTimeField(auto_now_add=True)
    # Set on previews and hidden campaigns, which no researcher's list shows.
    purge_at = models.DateTimeField(null=True)

    @cached_property
    def rules(self) -> Rules:
        return Rules.model_validate(self.stored_rules)

    @property
    def is_interactive(self) -> bool:
        return self.kind == self.Kind.INTERACTIVE

    @property
    def is_pairwise(self) -> bool:
        return self.kind == self.Kind.PAIRWISE

    @property
    def has_looks(self) -> bool:
        return self.rules.stop_early.needs_looks or self.is_sequential

    @property
    def needs_sequential_bounds(self) -> bool:
        return self.is_sequential or self.rules.stop_early.decided

    @property
    def is_preview(self) -> bool:
        return self.purge_at is not None and self.status != self.Status.HIDDEN

    @property
    def automatic_metrics(self) -> list[str]:
        return usual_metrics(self.kind) if self.rules.metrics is None else self.rules.metrics

    @property
    def items_per_static_reply(self) -> int:
        """Questions about the whole conversation make an item of their own."""
        return 2 if self.questions_about(None) else 1

    @property
    def spared_at_first(self) -> int:
        """Of a new reply's votes, those that are asked for only if the first ones differ."""
        return (self.rules.raters - 1) // 2 if self.rules.stop_when_settled else 0

    def questions_about(self, position: int | None) -> list[Question]:
        """What is asked about the turn at a position or, with none, about a whole conversation."""
        about = "conversation" if position is None else "turn"
        return [question for question in (*SSA_QUESTIONS, *self.rules.questions) if question.about == about]

    @property
    def takes_participants(self) -> bool:
        """False where the campaign only holds imported labels."""
        return self.is_interactive or self.size > 0

    @property
    def longest_wait(self) -> timedelta:
        """For replies that nothing is working on. After it, people get their codes."""
        return timedelta(minutes=max(self.rules.hold_minutes, 2))

    @property
    def reply_limit(self) -> int:
        """For each bot. Chats that are left unfinished are replaced, so their number alone bounds no bill."""
        rules = self.rules
        usual = 2 * rules.conversations_per_bot * rules.bot_turns.max + 100
        return usual if rules.replies_per_bot == "auto" else rules.replies_per_bot

    @property
    def items_each(self) -> int:
        return min(self.rules.items_per_participant, self.size)


class Bot(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="bots")
    name = models.CharField(max_length=100)
    spec = models.JSONField(null=True)  # its campaign-file entry, less the key; null where only its turns are known
    sealed_key = models.TextField(default="")
    by_operator = models.BooleanField(default=False)  # only the operator may name paths and private addresses
    perplexity = models.JSONField(null=True)  # a MeasuredPerplexity
    stated_perplexity = models.JSONField(null=True)  # measured elsewhere, and preferred
    reply_seconds = models.JSONField(null=True)  # its latest reply times; null until timed, empty if that failed
    replied_at = models.DateTimeField(null=True)
    troubled_at = models.DateTimeField(null=True)  # its last outage; replies asked for before then are not timed
    failed_chats_in_a_row = models.PositiveIntegerField(default=0)
    # Kept as they change, so that dealing a chat need not count all the others.
    running_chats = models.PositiveIntegerField(default=0)
    finished_chats = models.PositiveIntegerField(default=0)
    dropped_chats = models.PositiveIntegerField(default=0)  # written in, and not finished
    live_replies = models.PositiveIntegerField(default=0)
    rests_since = models.PositiveSmallIntegerField(null=True)  # the look after which it needed no more labels
    is_recheck = models.BooleanField(default=False)  # it holds copies of an earlier campaign's replies

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["campaign", "name"], name="one_bot_of_a_name")]

    @property
    def kind(self) -> str:
        return self.spec["kind"] if self.spec else "imported"

    @property
    def model(self) -> str:
        return (self.spec or {}).get("model", "")

    @property
    def concurrency(self) -> int:
        return (self.spec or {}).get("concurrency", INSTANT_REPLIES_AT_ONCE)

    @property
    def started_chats(self) -> int:
        return self.running_chats + self.finished_chats + self.dropped_chats

    @property
    def is_human(self) -> bool:
        return self.kind == "human"

    @property
    def longest_human_wait(self) -> timedelta:
        return timedelta(minutes=(self.spec or {})["wait_minutes"])

    @property
    def is_local(self) -> bool:
        """Whether a worker runs its model."""
        return self.kind in LOCAL_KINDS

    @property
    def local_models(self) -> set[str]:
        """All that a worker loads for it. A remote bot may have a re-ranker."""
        spec = self.spec or {}
        names = [self.is_local and self.model, spec.get("reranker"), (spec.get("safety") or {}).get("model")]
        return {name for name in names if name}

    @property
    def has_perplexity(self) -> bool:
        """Whether one can be measured."""
        return self.is_local and issubclass(KINDS[self.kind], LocalSpec)

    @property
    def has_pool(self) -> bool:
        return self.is_local and getattr(KINDS[self.kind], "pool_field", None) is not None

    @property
    def is_broken(self) -> bool:
        """It gets no chats: each failed one has to be paid for, and an untimed bot can't be hidden."""
        return self.failed_chats_in_a_row >= 5 or self.reply_seconds == []

    @cached_property
    def _own_names(self) -> re.Pattern[str]:
        model = re.sub(r"/step-\d+$", "", self.model).rsplit("/", 1)[-1]
        names = {self.name, *re.findall(r"^[A-Za-z]+", model)} - {"bot", "chat", "model"}
        pattern = "|".join(re.escape(name) for name in names if len(name) >= 3)
        return re.compile(rf"\b({pattern or '(?!)'})(?![a-z])", re.IGNORECASE)

    def is_named_in(self, text: str) -> bool:
        """Whether a text holds this bot's name or its model's family, such as "SmolLM" or "Qwen"."""
        return not self.is_human and bool(self._own_names.search(text))

    def set_key(self, key: str | None) -> None:
        self.sealed_key = sealed(key)

    def entry(self) -> dict[str, Any]:
        """The spec with its key, as `bots.load` takes it."""
        entry = {**(self.spec or {}), "perplexity": self.stated_perplexity}
        if self.sealed_key:
            entry["key"] = unsealed(self.sealed_key)
            if entry["key"] is None:
                message = "The bot's key was stored under another TURNMARK_SECRET_KEY than this process has."
                raise BotError(message, retry=False)
        return entry


class DataFile(models.Model):
    """Conversations that came with a campaign's definition: its contexts, its reference, a bot's replies."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="data_files")
    purpose = models.CharField(max_length=120)
    conversations = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "purpose"], name="one_file_for_a_purpose")]


class ImportedFile(models.Model):
    """Remembered because labels by unknown raters would otherwise count again on a second import."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="imported_files")
    digest = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "digest"], name="a_file_is_imported_once")]
