"""The demo's campaigns."""

from io import BytesIO
from pathlib import Path

from django.contrib.auth.models import User

from evaluation.formats import read_conversations, write_conversations
from evaluation.records import Conversation, Label, Message, replies_in
from evaluation.simulation import simulate_static
from webapp.actions.bots import change_bot
from webapp.actions.campaigns import change_settings, set_status
from webapp.actions.creating import create_campaign
from webapp.actions.importing import import_files
from webapp.definition import from_file
from webapp.documents import open_file
from webapp.models import Campaign

EXAMPLES = Path(__file__).parent.parent / "examples"
SIMULATED_SLUG = "demo-simulated"
SIMULATED_RATERS = 60
# Invented bots, so that no real model gets an invented score: sensibleness, specificity, perplexity per word.
SIMULATED_BOTS = {
    "invented-xl": (0.86, 0.68, 24),
    "invented-large": (0.78, 0.57, 33),
    "invented-medium": (0.68, 0.46, 45),
    "invented-small": (0.55, 0.33, 60),
    "invented-tiny": (0.42, 0.22, 78),
    "invented-vague": (0.70, 0.03, None),
}


def set_up_demo(researcher: User) -> None:
    """Adds whichever of the campaigns are missing."""
    if not Campaign.objects.filter(slug=SIMULATED_SLUG).exists():
        _add_simulated(researcher)
    for name in ("static.yaml", "chat.yaml", "first-chat.yaml"):
        definition = from_file(EXAMPLES / name)
        if not Campaign.objects.filter(slug=definition.spec.slug).exists():
            set_status(create_campaign(researcher, definition), Campaign.Status.OPEN)


def _contexts() -> list[list[Message]]:
    with open_file(EXAMPLES / "contexts.jsonl") as contexts, open_file(EXAMPLES / "reference.jsonl") as chats:
        return [context.messages for context in read_conversations(contexts, contexts.name)] + [
            chat.messages[:end] for chat in read_conversations(chats, chats.name) for end in replies_in(chat.chat())
        ]


def _add_simulated(researcher: User) -> None:
    contexts, names = _contexts(), list(SIMULATED_BOTS)
    study = simulate_static([rates[:2] for rates in SIMULATED_BOTS.values()], len(contexts), SIMULATED_RATERS)
    replies, votes = study.replies, study.votes
    conversations = {
        item: Conversation(
            [*contexts[context], Message("assistant", "(A simulated reply.)")], f"{context + 1}", names[bot]
        )
        for item, bot, context in zip(replies.item, replies.bot, replies.context, strict=True)
    }
    for item, rater, sensible, specific in zip(votes.item, votes.rater, votes.sensible, votes.specific, strict=True):
        answers: dict = {"sensible": bool(sensible), "specific": bool(specific)}
        conversations[item].messages[-1].labels.append(Label(f"simulated-{rater + 1}", answers, "simulation"))
    file = BytesIO(b"".join(write_conversations(conversations.values(), "jsonl")))
    import_files(researcher, SIMULATED_SLUG, [(file, "simulated.jsonl")])
    campaign = change_settings(Campaign.objects.get(slug=SIMULATED_SLUG), {"name": "Demo: a finished study, simulated"})
    for bot in campaign.bots.all():
        if perplexity := SIMULATED_BOTS[bot.name][2]:
            change_bot(bot, {"perplexity": {"value": perplexity, "per": "word"}})
