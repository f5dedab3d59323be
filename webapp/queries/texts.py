"""Every message and written answer of a campaign, one at a time."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from django.db.models import Q

from webapp.models import Campaign, Label, Turn
from webapp.models.conversations import SPOKEN
from webapp.queries.records import ANSWERS_AS_TEXT, parse_answers

CONVERSATIONS_AT_ONCE = 200
_PEOPLE = ("participant__pseudonym", "responder__pseudonym")
EVERY = Q()
RESPONSES = Q(conversation__bot__spec__kind="human", status=Turn.Status.GENERATED)  # which participants wrote


class Text(NamedTuple):
    conversation: int
    name: str  # the conversation's
    bot: str
    turn: int | None  # from 1; None for an answer about the whole conversation
    role: str  # a message's, or "answer"
    question: str | None
    text: str
    person: str | None  # the pseudonym of whoever had the chat, or the rater who gave the answer
    responder: str | None = None  # the pseudonym of whoever wrote a human bot's side of it


def options_of(campaign: Campaign) -> set[tuple[str, str]]:
    """Each question and answer that the researcher wrote, and no participant."""
    return {(question.name, option) for question in campaign.rules.questions for option in question.options}


def texts_of(campaign: Campaign, messages: Q = EVERY, conversations: Q = EVERY) -> Iterator[Text]:
    """Those conversations' written answers, and those of their messages."""
    questions, options = set(campaign.further_questions), options_of(campaign)
    if not campaign.imported_files.exists():  # a file may answer any question with any text
        questions -= {question.name for question in campaign.rules.questions if question.type != "text"}
    for bot in campaign.bots.all():
        remaining = own = bot.conversations.filter(conversations).order_by("pk")
        while rows := list(remaining.values_list("pk", "name", *_PEOPLE)[:CONVERSATIONS_AT_ONCE]):
            names, people = {row[0]: row[1] for row in rows}, {row[0]: row[2:] for row in rows}
            turns = Turn.objects.filter(messages, conversation__in=list(names), status__in=SPOKEN)
            found = [
                Text(pk, names[pk], bot.name, position + 1, role, None, text, *people[pk])
                for pk, position, role, text in turns.values_list("conversation", "position", "role", "text")
                if text
            ]
            if questions:
                found += [a for a in _answers(names, bot.name, questions) if (a.question, a.text) not in options]
            yield from sorted(found, key=lambda text: (text.conversation, text.turn or 2**31, text.role == "answer"))
            remaining = own.filter(pk__gt=rows[-1][0])


def _answers(names: dict[int, str], bot: str, questions: Collection[str]) -> Iterator[Text]:
    labels = Label.objects.filter(item__conversation__in=list(names), answers__has_any_keys=list(questions))
    fields = ("item__conversation", "item__position", "rater", ANSWERS_AS_TEXT)
    for pk, position, rater, answers in list(labels.order_by("pk").values_list(*fields)):
        for question, answer in parse_answers(answers).items():
            if question in questions and isinstance(answer, str):
                turn = None if position is None else position + 1
                yield Text(pk, names[pk], bot, turn, "answer", question, answer, rater)
