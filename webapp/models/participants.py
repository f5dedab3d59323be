import secrets

from django.db import models
from django.db.models import Q

from webapp.models.conversations import Conversation


def new_salt() -> str:
    return secrets.token_hex(8)


class Participant(models.Model):
    class Ending(models.TextChoices):
        NONE = ""
        FINISHED = "finished"
        NO_MORE_WORK = "no_more_work"
        BOT_FAILED = "bot_failed"

    campaign = models.ForeignKey("Campaign", models.CASCADE, related_name="participants", db_index=False)
    external_id = models.CharField(max_length=200)
    pseudonym = models.CharField(max_length=20)  # the same in all of one researcher's campaigns
    secret_digest = models.CharField(max_length=64, default="")
    token_salt = models.CharField(max_length=32, default=new_salt)  # a new one revokes their tokens
    ending = models.CharField(max_length=20, choices=Ending, default=Ending.NONE)
    code = models.CharField(max_length=100, default="")
    comment = models.TextField(default="")
    labels = models.PositiveIntegerField(default=0)
    dealt = models.JSONField(default=dict)  # bot id -> how many of its items or chats they were given
    chat = models.ForeignKey("Conversation", models.SET_NULL, null=True, related_name="+")
    latest = models.ForeignKey("Assignment", models.SET_NULL, null=True, related_name="+")
    last_labelled = models.ForeignKey("Assignment", models.SET_NULL, null=True, related_name="+")
    hold_until = models.DateTimeField(null=True, db_index=True)
    queued_at = models.DateTimeField(null=True)  # while they wait at the door
    consented_at = models.DateTimeField()
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "external_id"], name="a_person_joins_once")]
        indexes = [models.Index(fields=["campaign", "seen_at"], name="participants_lately_seen")]

    @property
    def held(self) -> "Assignment | None":
        return self.latest if self.latest and self.latest.status == Assignment.Status.HELD else None

    @property
    def running_chat(self) -> Conversation | None:
        return self.chat if self.chat and not self.chat.ending else None


class Assignment(models.Model):
    class Status(models.TextChoices):
        HELD = "held"
        LABELLED = "labelled"
        SKIPPED = "skipped"
        EXPIRED = "expired"

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="assignments", db_index=False)
    item = models.ForeignKey("Item", models.CASCADE, related_name="assignments")
    conversation = models.ForeignKey("Conversation", models.CASCADE, related_name="assignments")
    handle = models.BigIntegerField()  # of the turn that they were asked about
    status = models.CharField(max_length=10, choices=Status)
    shown_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "item"], name="an_item_is_dealt_once"),
            models.UniqueConstraint(fields=["participant"], condition=Q(status="held"), name="one_hold_at_a_time"),
        ]
        indexes = [
            models.Index(fields=["participant", "conversation"], name="conversations_seen"),
            models.Index(fields=["participant"], condition=Q(status="expired"), name="expired_assignments"),
            models.Index(fields=["participant", "handle"], name="assignment_by_handle"),
        ]
