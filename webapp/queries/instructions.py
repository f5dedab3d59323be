import hashlib
import math
from functools import cache

from django.template.loader import render_to_string

from webapp.models import Campaign
from webapp.questions import Question

SECONDS_TO_READ = 90
SECONDS_FOR_AN_ITEM = 12
SECONDS_FOR_AN_EXCHANGE = 30
SECONDS_FOR_A_FURTHER_QUESTION = 5


@cache
def _instructions() -> str:
    return render_to_string("participant/instructions.html")


def instructions_version(questions: list[Question]) -> str:
    seen = [_instructions(), *(question.model_dump_json() for question in questions)]
    return hashlib.sha256("".join(seen).encode()).hexdigest()[:8]


def expected_exchanges(campaign: Campaign) -> float:
    rules = campaign.rules
    return rules.conversations_per_participant * (rules.bot_turns.min + rules.bot_turns.max) / 2


def estimated_minutes(campaign: Campaign) -> int:
    rules = campaign.rules
    further = len(rules.questions) * SECONDS_FOR_A_FURTHER_QUESTION
    if campaign.is_interactive:
        work = expected_exchanges(campaign) * (SECONDS_FOR_AN_EXCHANGE + further)
    else:
        work = campaign.items_each * (SECONDS_FOR_AN_ITEM + further)
    return math.ceil((SECONDS_TO_READ + work) / 60)
