import secrets

from django.db import models
from django.db.models import Q
from django.utils import timezone

from webapp.models.conversations import Conversation


def new_salt() -> str:
    return secrets.token_hex(8)


def new_secret() -> str:
    return secrets.token_hex(16)


class Pay(models.TextChoices):
    FULL = "full"
    PART = "part"  # for the share that they did
    NONE = "none"


class Ending(models.TextChoices):
    NONE = "", "Not finished"
    FINISHED = "finished", "Finished"
    NO_MORE_WORK = "no_more_work", "The work ran out"
    BOT_FAILED = "bot_failed", "The bot failed"
    NO_PARTNER = "no_partner", "Their partner left, or never came"
    REPORTED = "reported", "Left over an offensive reply"
    LEFT_EARLY = "left_early", "Left early"
    FULL = "full", "Found no work"
    FAILED_TEST = "failed_test", "Failed the test"
    NO_CONSENT = "no_consent", "Did not consent"  # which leaves no row


PAY: dict[str, Pay] = {
    Ending.FINISHED: Pay.FULL,
    Ending.NO_MORE_WORK: Pay.FULL,
    Ending.BOT_FAILED: Pay.FULL,
    Ending.NO_PARTNER: Pay.FULL,
    Ending.REPORTED: Pay.FULL,
    Ending.LEFT_EARLY: Pay.PART,
    Ending.FULL: Pay.PART,
    Ending.FAILED_TEST: Pay.NONE,
    Ending.NO_CONSENT: Pay.NONE,
}


class Participant(models.Model):
    class Stage(models.TextChoices):
        NEW = "new"
        LESSON = "lesson"
        TEST = "test"
        WORK = "work"

    campaign = models.ForeignKey("Campaign", models.CASCADE, related_name="participants", db_index=False)
    external_id = models.CharField(max_length=200, null=True)  # their marketplace id, until it is dropped
    pseudonym = models.CharField(max_length=20)  # the same in all of one researcher's campaigns
    secret_digest = models.CharField(max_length=64, default="")
    token_salt = models.CharField(max_length=32, default=new_salt)  # a new one revokes their tokens
    wording = models.CharField(max_length=8, default="")  # the version under which they consented, and so work
    pay = models.CharField(max_length=10, null=True)  # the amount that it promised them, if any
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.WORK)
    admitted = models.BooleanField(default=False)  # they were given something to do, and so may earn the pay
    attempts = models.PositiveIntegerField(default=0)  # at the test
    ending = models.CharField(max_length=20, choices=Ending, default=Ending.NONE)
    code = models.CharField(max_length=100, default="")
    comment = models.TextField(default="")
    labels = models.PositiveIntegerField(default=0)
    written = models.PositiveIntegerField(default=0)  # replies, as a human bot
    checks_answered = models.PositiveIntegerField(default=0)  # gold ones
    check_slots = models.PositiveIntegerField(default=0)  # the chances of a gold check that have passed
    dealt = models.JSONField(default=dict)  # bot id -> how many of its items or chats they were given
    chat = models.ForeignKey("Conversation", models.SET_NULL, null=True, related_name="+")
    answering = models.ForeignKey("Conversation", models.SET_NULL, null=True, related_name="+")  # as its human bot
    waits_until = models.DateTimeField(null=True)  # for a partner; it stays once it has passed
    latest = models.ForeignKey("Assignment", models.SET_NULL, null=True, related_name="+")
    last_labelled = models.ForeignKey("Assignment", models.SET_NULL, null=True, related_name="+")
    open_check = models.ForeignKey("Check", models.SET_NULL, null=True, related_name="+")
    last_check = models.ForeignKey("Check", models.SET_NULL, null=True, related_name="+")  # if it is their last answer
    hold_until = models.DateTimeField(null=True, db_index=True)
    queued_at = models.DateTimeField(null=True)  # while they wait at the door
    consented_at = models.DateTimeField()
    seen_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    share = models.FloatField(default=0)  # of the task, from 0 to 1, when they ended
    excluded = models.CharField(max_length=200, null=True)  # the rule by which their labels don't count
    withdrawn = models.BooleanField(default=False)  # all that they gave is deleted

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "external_id"], name="an_id_joins_once"),
            models.UniqueConstraint(fields=["campaign", "pseudonym"], name="a_person_joins_once"),
        ]
        indexes = [models.Index(fields=["campaign", "seen_at"], name="participants_lately_seen")]

    @property
    def has_worked(self) -> bool:
        return bool(self.labels or self.written)

    @property
    def answered_items(self) -> int:
        """Towards their share of a campaign that has no live chats."""
        return self.labels + self.written + self.checks_answered

    @property
    def held(self) -> Assignment | None:
        return self.latest if self.latest and self.latest.status == Assignment.Status.HELD else None

    @property
    def running_chat(self) -> Conversation | None:
        return self.chat if self.chat and not self.chat.ending else None

    @property
    def answered_chat(self) -> Conversation | None:
        """The running chat in which they are the human bot."""
        return self.answering if self.answering and not self.answering.ending else None


class Assignment(models.Model):
    class Status(models.TextChoices):
        HELD = "held"
        LABELLED = "labelled"
        WRITTEN = "written"
        SKIPPED = "skipped"
        EXPIRED = "expired"

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="assignments", db_index=False)
    item = models.ForeignKey("Item", models.CASCADE, related_name="assignments")
    conversation = models.ForeignKey("Conversation", models.CASCADE, related_name="assignments")
    handle = models.BigIntegerField()  # of the turn that they were asked about
    status = models.CharField(max_length=10, choices=Status)
    flipped = models.BooleanField(default=False)  # a pair's rival was shown on the left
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


class Invitation(models.Model):
    """A personal link. Its holder becomes a participant, under this name, on consenting."""

    campaign = models.ForeignKey("Campaign", models.CASCADE, related_name="invitations", db_index=False)
    name = models.CharField(max_length=200)
    secret = models.CharField(max_length=32, default=new_secret)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "name"], name="a_person_is_invited_once")]


class Complaint(models.Model):
    """A reply that a participant reported as offensive."""

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="complaints", db_index=False)
    handle = models.BigIntegerField()
    conversation = models.ForeignKey("Conversation", models.SET_NULL, null=True, related_name="+")  # none for a check
    reply = models.TextField()
    reason = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["participant", "handle"], name="a_reply_is_reported_once")]
