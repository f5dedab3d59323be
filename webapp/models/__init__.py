"""Tables and constraints."""

from webapp.models import payments, releases  # noqa: F401
from webapp.models.accounts import ApiToken
from webapp.models.campaigns import Bot, Campaign, DataFile, ImportedFile
from webapp.models.checks import Check
from webapp.models.conversations import Conversation, Turn
from webapp.models.jobs import Failure, Job
from webapp.models.judges import Judge
from webapp.models.labels import Item, Label
from webapp.models.participants import Assignment, Complaint, Invitation, Participant
from webapp.models.scores import Metric, Score
from webapp.models.wordings import Wording
from webapp.models.workers import Worker

__all__ = [
    "ApiToken",
    "Assignment",
    "Bot",
    "Campaign",
    "Check",
    "Complaint",
    "Conversation",
    "DataFile",
    "Failure",
    "ImportedFile",
    "Invitation",
    "Item",
    "Job",
    "Judge",
    "Label",
    "Metric",
    "Participant",
    "Score",
    "Turn",
    "Wording",
    "Worker",
]
