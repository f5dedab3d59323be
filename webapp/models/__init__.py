"""Tables and constraints."""

from webapp.models.accounts import ApiToken
from webapp.models.campaigns import Bot, Campaign, DataFile, ImportedFile
from webapp.models.conversations import Conversation, Turn
from webapp.models.jobs import Failure, Job
from webapp.models.labels import Item, Label
from webapp.models.participants import Assignment, Participant
from webapp.models.scores import Metric, Score
from webapp.models.workers import Worker

__all__ = [
    "ApiToken",
    "Assignment",
    "Bot",
    "Campaign",
    "Conversation",
    "DataFile",
    "Failure",
    "ImportedFile",
    "Item",
    "Job",
    "Label",
    "Metric",
    "Participant",
    "Score",
    "Turn",
    "Worker",
]
