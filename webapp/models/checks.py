from django.db import models


class Check(models.Model):
    """A test or gold item as one participant was given it. It is no `Item`, so it can reach no score or export."""

    class Kind(models.TextChoices):
        TEST = "test"
        GOLD = "gold"
        RATING = "rate"  # of a gold item's conversation, asked only because real ones are rated

    participant = models.ForeignKey("Participant", models.CASCADE, related_name="checks", db_index=False)
    kind = models.CharField(max_length=4, choices=Kind)
    attempt = models.PositiveIntegerField(default=0)  # at the test
    name = models.CharField(max_length=200)  # its id in its file
    turns = models.JSONField()  # each one's id, role and text
    beside = models.JSONField(null=True)  # in a pair: the turns on the right
    # Whose start it borrows. That may hold a participant's words, and must go if they withdraw.
    borrows_from = models.ForeignKey("Conversation", models.CASCADE, null=True, related_name="+")
    handle = models.BigIntegerField()  # of the turn that is asked about
    right = models.JSONField()  # the answers that are graded
    explanation = models.TextField(default="")
    answers = models.JSONField(null=True)
    shown_at = models.DateTimeField(null=True)
    seconds = models.FloatField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "kind", "attempt", "name"], name="a_check_is_dealt_once")
        ]

    @property
    def is_right(self) -> bool:
        return self.answers is not None and self.right.items() <= self.answers.items()
