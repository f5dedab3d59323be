import hashlib
import math
from functools import cache

from django.template.loader import render_to_string

from webapp.models import Campaign

SECONDS_TO_READ = 90
SECONDS_FOR_AN_ITEM = 12
SECONDS_FOR_AN_EXCHANGE = 30


@cache
def instructions_version() -> str:
    return hashlib.sha256(render_to_string("participant/instructions.html").encode()).hexdigest()[:8]


def estimated_minutes(campaign: Campaign) -> int:
    rules = campaign.rules
    if campaign.is_interactive:
        exchanges = rules.conversations_per_participant * (rules.bot_turns.min + rules.bot_turns.max) / 2
        work = exchanges * SECONDS_FOR_AN_EXCHANGE
    else:
        work = campaign.items_each * SECONDS_FOR_AN_ITEM
    return math.ceil((SECONDS_TO_READ + work) / 60)
