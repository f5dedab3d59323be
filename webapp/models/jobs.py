from django.db import models
from django.utils import timezone


class Job(models.Model):
    """Work for a Celery worker. Queues may lose a task; this row is what brings it back."""

    class Kind(models.TextChoices):
        LIVE_REPLY = "live_reply"
        STATIC_REPLIES = "static_replies"
        PERPLEXITY = "perplexity"
        WARM_UP = "warm_up"
        TRIAL = "trial"
        SCORES = "scores"

    class Status(models.TextChoices):
        WAITING = "waiting"
        LEASED = "leased"
        DONE = "done"  # only a trial is kept once it is done
        FAILED = "failed"

    bot = models.ForeignKey("Bot", models.CASCADE, related_name="jobs", db_index=False)
    kind = models.CharField(max_length=20, choices=Kind)
    payload = models.JSONField(default=dict)
    result = models.JSONField(null=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    due_at = models.DateTimeField(default=timezone.now)  # when its wait or its lease ends
    ticket = models.CharField(max_length=32, default="")  # only its holder may store a result
    worker = models.CharField(max_length=8, default="")  # where it was sent, or is best sent
    created_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)  # its other attempts ended with their worker
    failing_since = models.DateTimeField(null=True)
    error = models.TextField(default="")

    class Meta:
        indexes = [
            models.Index(fields=["bot", "kind", "status", "due_at"], name="jobs_by_lane"),
            models.Index(fields=["status", "kind"], name="jobs_by_status"),
        ]

    @property
    def is_live(self) -> bool:
        """Whether a person is waiting for it."""
        return self.kind in LIVE


LIVE = (Job.Kind.LIVE_REPLY, Job.Kind.TRIAL)
UNFINISHED = (Job.Status.WAITING, Job.Status.LEASED)
SCORING = "Scoring "  # starts the cause of a failure that is not the bot's
QUEUES = ["replies", "background"]


def queue_for(kind: str) -> str:
    return "replies" if kind in LIVE else "background"


class Failure(models.Model):
    """How often a bot failed for one cause, retried or not."""

    bot = models.ForeignKey("Bot", models.CASCADE, related_name="failures", db_index=False)
    cause = models.CharField(max_length=500)
    count = models.PositiveIntegerField(default=0)
    last_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "cause"], name="one_row_for_a_cause")]

    @property
    def is_of_a_scorer(self) -> bool:
        return self.cause.startswith(SCORING)
