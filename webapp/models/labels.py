from django.db import models
from django.db.models import F, Q
from django.utils import timezone

TURNS_THEN_WHOLE = F("position").asc(nulls_last=True)  # the two databases differ on where nulls go


class Item(models.Model):
    """The unit of assignment: one turn of a conversation or, with no position, the whole of it."""

    class Task(models.TextChoices):
        LABEL = "label"
        WRITE = "write"  # a human bot's reply
        COMPARE = "compare"  # with its rival

    conversation = models.ForeignKey("Conversation", models.CASCADE, related_name="items", db_index=False)
    position = models.PositiveIntegerField(null=True)
    task = models.CharField(max_length=7, choices=Task, default=Task.LABEL)
    rival = models.ForeignKey("Conversation", models.CASCADE, null=True, related_name="rival_items")
    # Whose queue it is in: its conversation's bot's, unless it is shared, a pair or a recheck.
    bot = models.ForeignKey("Bot", models.CASCADE, related_name="items", db_index=False)
    # The raters, less `spared` and the labels that count or are held. Below 0 where more came than are now wanted.
    free_slots = models.IntegerField(default=0)
    spared = models.PositiveIntegerField(default=0)  # votes that it is not known to need
    void = models.CharField(max_length=200, null=True)  # the rule by which no label on it counts
    rank = models.BigIntegerField(default=0)  # the order of dealing: by stage, and shuffled within each

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "position", "task"], name="one_item_for_a_turn"),
            models.UniqueConstraint(
                fields=["conversation"], condition=Q(position=None, rival=None), name="one_item_for_a_chat"
            ),
            models.UniqueConstraint(
                fields=["conversation", "rival"], condition=Q(rival__isnull=False), name="one_item_for_a_pair"
            ),
            models.CheckConstraint(
                condition=Q(task="compare", rival__isnull=False, position=None) | Q(~Q(task="compare"), rival=None),
                name="only_a_pair_has_a_rival",
            ),
        ]
        indexes = [
            models.Index(fields=["bot", "id"], name="items_in_order"),
            models.Index(fields=["bot", "task", "rank", "position"], condition=Q(free_slots__gt=0), name="open_items"),
        ]


class Label(models.Model):
    class Source(models.TextChoices):
        PERSON = "person"
        IMPORT = "import"
        SIMULATION = "simulation"
        MODEL = "model"

    item = models.ForeignKey(Item, models.CASCADE, related_name="labels", db_index=False)
    rater = models.CharField(max_length=200, null=True)  # a pseudonym, a file's name for them, or unknown
    answers = models.JSONField()  # keyed by question
    source = models.CharField(max_length=10, choices=Source)
    instructions = models.TextField(null=True)  # the version that the rater saw
    seconds = models.FloatField(null=True)
    excluded = models.CharField(max_length=200, null=True)  # the rule by which it does not count
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "rater"], name="one_label_from_a_rater")]
