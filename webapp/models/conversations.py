import secrets

from django.db import models
from django.utils import timezone


def new_handle() -> int:
    return secrets.randbits(52) + 1  # exact in JavaScript


class Conversation(models.Model):
    class Ending(models.TextChoices):
        NONE = ""
        FINISHED = "finished"
        ABANDONED = "abandoned"
        FAILED = "failed"
        CLOSED = "closed"  # the campaign closed first

    bot = models.ForeignKey("Bot", models.CASCADE, related_name="conversations", db_index=False)
    name = models.CharField(max_length=200)  # its id in files
    participant = models.ForeignKey("Participant", models.SET_NULL, null=True, related_name="chats")
    # Whoever wrote a human bot's turns.
    responder = models.ForeignKey("Participant", models.SET_NULL, null=True, related_name="answered")
    same_as = models.ForeignKey("self", models.SET_NULL, null=True, related_name="twins")  # whose items it shares
    origin = models.ForeignKey("self", models.SET_NULL, null=True, related_name="copies")  # in another campaign
    stage = models.PositiveSmallIntegerField(default=1)  # the first look that reads it; 0 if it is outside the sample
    ending = models.CharField(max_length=10, choices=Ending, default=Ending.NONE)
    resumable = models.BooleanField(default=False)  # it ended only because its participant went idle
    worker = models.CharField(max_length=8, default="")  # the one that last replied, and so holds its prefix
    imported = models.BooleanField(default=False)  # came with its labels, which a later import may add to
    extra = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "name"], name="one_conversation_of_a_name")]
        indexes = [models.Index(fields=["bot", "id"], name="conversations_in_order")]


class Turn(models.Model):
    class Status(models.TextChoices):
        GIVEN = "given"  # came from a file or a person, or is the greeting
        PENDING = "pending"
        GENERATED = "generated"
        FAILED = "failed"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns", db_index=False)
    position = models.PositiveIntegerField()
    role = models.CharField(max_length=10)
    text = models.TextField(default="")
    status = models.CharField(max_length=10, choices=Status, default=Status.GIVEN)
    # The id that participants see. Row ids follow the order of the bots, and so would give them away.
    handle = models.BigIntegerField(default=new_handle)
    item = models.ForeignKey("Item", models.SET_NULL, null=True, related_name="turns", db_index=False)  # its labels
    context_key = models.BigIntegerField(default=0)  # equal where the messages before it are equal
    text_key = models.BigIntegerField(default=0)  # imported turns only: equal where the texts are equal
    cut_off = models.BooleanField(default=False)
    names_itself = models.BooleanField(default=False)
    asked_at = models.DateTimeField(null=True)
    show_at = models.DateTimeField(null=True)  # a live reply stays hidden until then
    extra = models.JSONField(null=True)  # under "generation": the candidates, scores, seed and revision

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "position"], name="one_turn_in_a_place")]
        # Partial, or SQLite would answer "item IS NULL" by reading every such turn of every campaign.
        indexes = [models.Index(fields=["item"], condition=models.Q(item__isnull=False), name="turns_of_an_item")]

    @property
    def has_text(self) -> bool:
        return self.status in SPOKEN

    @property
    def is_shown(self) -> bool:
        """Whether a participant may see it yet."""
        held_back = self.asked_at is not None and (self.show_at is None or self.show_at > timezone.now())
        return self.has_text and not held_back


SPOKEN = (Turn.Status.GIVEN, Turn.Status.GENERATED)
