"""What a participant's care can be judged by."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet

from evaluation.screening import Evidence, Flag, Typed, Vote, flags
from webapp import prepared
from webapp.models import Assignment, Check, Label, Participant, Turn
from webapp.queries.chats import chats_of
from webapp.queries.records import ANSWERS_AS_TEXT, parse_answers


def evidence_of(participant: Participant) -> Evidence:
    checks = [_as_yes_or_no(right, given) for right, given in _gold_answers(participant.pk)]
    typed = _typed(participant.pk) if participant.chat_id or participant.written else []
    messages = [Typed(text, pasted=bool(extra and extra.get("pasted"))) for text, extra in typed]
    labels = _labels_on_their_items(participant.pk)
    pairs = [row[3] for row in labels if row[1] == participant.pseudonym and "outcome" in parse_answers(row[2])]
    return Evidence(checks, _votes(participant, labels), messages, seconds_on_pairs=list(filter(None, pairs)))


def _as_yes_or_no(right: dict[str, Any], given: dict[str, Any]) -> tuple[bool, bool]:
    """For a pair, yes is the left side, and a tie is the wrong one."""
    if "sensible" in right:
        return right["sensible"], given["sensible"]
    is_left = right["better"] == "left"
    return is_left, is_left == (given == right)


def flagged_in(participants: QuerySet[Participant]) -> Iterator[tuple[Participant, list[Flag]]]:
    """Those who are not excluded yet."""
    for participant in list(participants.filter(excluded=None, withdrawn=False)):
        if found := flags(evidence_of(participant)):
            yield participant, found


def _votes(participant: Participant, labels: list[Any]) -> list[Vote]:
    own: list[tuple[int, int, float | None]] = []
    others: dict[int, list[int]] = defaultdict(lambda: [0, 0, 0])
    for item, rater, text, seconds, excluded in labels:
        if "sensible" in (answers := parse_answers(text)):  # a whole conversation's rating has none
            answer = answers["sensible"] + answers["specific"]
            if rater == participant.pseudonym:
                own.append((item, answer, seconds))
            elif excluded is None:
                others[item][answer] += 1
    return [Vote(answer, tuple(others[item]), seconds) for item, answer, seconds in own]  # type: ignore[arg-type]


@prepared.rows
def _labels_on_their_items(participant: int) -> QuerySet[Label, Any]:
    theirs = Assignment.objects.filter(participant=participant, status=Assignment.Status.LABELLED)
    labels = Label.objects.filter(item__in=theirs.values("item"), source=Label.Source.PERSON).order_by("pk")
    return labels.values_list("item", "rater", ANSWERS_AS_TEXT, "seconds", "excluded")


@prepared.rows
def _gold_answers(participant: int) -> QuerySet[Check, Any]:
    answered = Check.objects.filter(participant=participant, kind=Check.Kind.GOLD, answers__isnull=False)
    return answered.order_by("pk").values_list("right", "answers")


@prepared.rows
def _typed(participant: int) -> QuerySet[Turn, Any]:
    as_user = Q(conversation__participant=participant, role="user")
    as_bot = Q(conversation__responder=participant, status=Turn.Status.GENERATED)
    turns = Turn.objects.filter(as_user | as_bot, conversation__in=chats_of(participant))
    return turns.order_by("pk").values_list("text", "extra")
