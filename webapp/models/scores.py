from django.db import models
from django.db.models import Q
from django.utils import timezone


class Metric(models.Model):
    """One version of one automatic metric in a campaign. The one used last is the one reported."""

    campaign = models.ForeignKey("Campaign", models.CASCADE, related_name="metrics", db_index=False)
    name = models.CharField(max_length=100)
    scorer = models.TextField()
    version = models.CharField(max_length=200)
    better = models.CharField(max_length=10, null=True)  # "higher" or "lower"
    used_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "name", "version"], name="one_row_for_a_version")]


class Score(models.Model):
    """A metric's figure for a conversation or, with none, for the whole bot."""

    metric = models.ForeignKey(Metric, models.CASCADE, related_name="scores", db_index=False)
    bot = models.ForeignKey("Bot", models.CASCADE, related_name="scores")
    conversation = models.ForeignKey("Conversation", models.CASCADE, null=True, related_name="scores")
    value = models.FloatField(null=True)
    turns = models.JSONField(default=list)  # [position, value] pairs
    detail = models.JSONField(null=True)
    read = models.BigIntegerField(default=0)  # a key of what was scored, since a chat that was left idle may go on

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["metric", "conversation"], name="one_score_for_a_conversation"),
            models.UniqueConstraint(
                fields=["metric", "bot"], condition=Q(conversation=None), name="one_score_for_a_bot"
            ),
        ]
