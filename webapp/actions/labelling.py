"""Storing, correcting and skipping an answer. Callers hold the campaign's lock and save the participant."""

from typing import Any

from evaluation.records import Answers
from webapp import prepared, sides
from webapp.actions import chatting, gold, holds, onboarding, sparing
from webapp.actions.refusals import RefusedStepError
from webapp.models import Assignment, Check, Item, Label, Participant
from webapp.queries.asking import is_pair, questions_of
from webapp.queries.state import may_correct
from webapp.questions import checked_answers


def _asked_about(participant: Participant, handle: int) -> Assignment | Check | None:
    for in_hand in (participant.open_check, participant.latest):
        if in_hand and in_hand.handle == handle:
            return in_hand
    return participant.assignments.filter(handle=handle).first() or participant.checks.filter(handle=handle).first()


def answer(participant: Participant, handle: int, given: dict[str, Any]) -> None:
    asked = _asked_about(participant, handle)
    if asked is None or (isinstance(asked, Assignment) and asked.item.task == Item.Task.WRITE):
        raise RefusedStepError("not_asked")
    answers = checked_answers(questions_of(participant.campaign, asked), given)
    if isinstance(asked, Check):
        (onboarding if asked.kind == Check.Kind.TEST else gold).answer(participant, asked, answers)
        return
    answers = sides.as_stored(answers, asked.flipped) if is_pair(asked) else answers
    (_correct if asked.status == Assignment.Status.LABELLED else _store)(participant, asked, answers)
    sparing.after_vote(participant.campaign, asked.item)


def _store(participant: Participant, assignment: Assignment, answers: Answers) -> None:
    holds.hand_in(participant, assignment, Assignment.Status.LABELLED)
    label = Label(
        item_id=assignment.item_id,
        rater=participant.pseudonym,
        answers=answers,
        source=Label.Source.PERSON,
        instructions=participant.wording,
        seconds=holds.seconds_since(assignment.shown_at),
        excluded=participant.excluded or assignment.item.void,
    )
    prepared.insert(label)
    if participant.excluded:
        holds.add_slots([assignment.item_id], 1)
    participant.labels += 1
    participant.last_labelled, participant.last_check = assignment, None
    chatting.after_label(participant, assignment)


def _correct(participant: Participant, assignment: Assignment, answers: Answers) -> None:
    stored = Label.objects.get(item=assignment.item_id, rater=participant.pseudonym)
    if stored.answers != answers:
        if assignment.pk != participant.last_labelled_id or not may_correct(participant):
            raise RefusedStepError("only_last")
        stored.answers = answers
        stored.save(update_fields=["answers"])


def skip(participant: Participant, handle: int) -> None:
    asked = _asked_about(participant, handle)
    if isinstance(asked, Check):
        if asked.kind == Check.Kind.TEST:
            raise RefusedStepError("test_answer_stands")
        gold.skip(participant, asked)
    elif participant.campaign.is_interactive:
        chatting.skip_chat(participant, handle)
    elif asked is None:
        raise RefusedStepError("not_asked")
    elif asked == participant.held:
        holds.release(participant, Assignment.Status.SKIPPED)
    elif asked.status == Assignment.Status.EXPIRED:
        asked.status = Assignment.Status.SKIPPED
        asked.save(update_fields=["status"])
