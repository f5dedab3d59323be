import secrets
from fnmatch import fnmatchcase

from django.db import models
from django.utils import timezone

from webapp.models.campaigns import Bot


def new_worker_id() -> str:
    return secrets.token_hex(4)


class Worker(models.Model):
    """A Celery worker's sign of life, and what it hosts. One that restarts is a new worker."""

    id = models.CharField(primary_key=True, max_length=8, default=new_worker_id)
    machine = models.CharField(max_length=255)
    queues = models.JSONField(default=list)
    patterns = models.JSONField(default=list)  # of the bots that it hosts; with none, any
    folders = models.JSONField(default=list)  # the models in its TURNMARK_MODELS
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.id} on {self.machine}"

    def own_queue(self, queue: str) -> str:
        return f"{queue}.{self.id}"

    def names(self, bot: Bot) -> bool:
        words = [bot.name, bot.kind, bot.model]
        return any(fnmatchcase(word.casefold(), pattern.casefold()) for pattern in self.patterns for word in words)
