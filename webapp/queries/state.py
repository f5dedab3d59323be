"""STATE: all that a participant is ever told. Nothing in it may depend on which bot is speaking."""

import math
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from webapp import prepared, sides
from webapp.models import Campaign, Check, Conversation, Label, Participant, Turn
from webapp.models.participants import Ending, Pay
from webapp.queries.asking import is_pair, shown_questions, shown_turn, what_is_asked
from webapp.queries.chats import finished_chats, labelled_turns, turns_of
from webapp.queries.checks import allowed_wrong, current_attempt
from webapp.queries.door import Place
from webapp.queries.endings import shared_code, way_out
from webapp.queries.instructions import task_size
from webapp.wording.messages import NOTICES

State = dict[str, Any]

TIME_TO_CORRECT = timedelta(minutes=10)


class Obstacle(StrEnum):
    GENERATING = "generating"
    QUEUE = "queue"
    PARTNER = "partner"
    NO_PARTNER = "no_partner"
    NOT_OPEN = "not_open"
    PAUSED = "paused"
    CLOSED = "closed"
    FULL = "full"
    HELD = "held"
    NOTHING_LEFT = "nothing_left"
    BROKEN = "broken"
    SPENT = "spent"
    KNOWN_ID = "known_id"


def _state(step: str, **fields: Any) -> State:
    return {"step": step, "ask": None, "code": None, "turns": [], **fields}


def _notice(key: str, **values: int) -> State:
    return {"notice": key, "message": NOTICES[key].format(**values)}


def state_without_work(obstacle: Obstacle, participant: Participant | None = None) -> State:
    step = "wait" if obstacle in (Obstacle.GENERATING, Obstacle.PARTNER) else "unavailable"
    known = {"wording": participant.wording} if participant else {}
    return _state(step, reason=obstacle.value, **_notice(obstacle.value), **known)


def state_in_line(place: Place, participant: Participant) -> State:
    notice = _notice("queue", place=place.number, minutes=max(1, math.ceil(place.seconds / 60)))
    line = {"reason": Obstacle.QUEUE.value, "place": place.number, "seconds": place.seconds}
    return _state("wait", **line, **notice, wording=participant.wording)


def state_without_consent(campaign: Campaign, their_id: str | None) -> State:
    out = way_out(campaign, Ending.NO_CONSENT, their_id, shared_code(campaign, Ending.NO_CONSENT))
    return _state("done", **out, **_notice(Ending.NO_CONSENT.value))


def state_of(participant: Participant) -> State | None:
    """None where they have nothing in hand, and work must be dealt."""
    campaign = participant.campaign
    if participant.ending:
        state = _final_state(participant)
    elif participant.stage == Participant.Stage.LESSON:
        state = _state("lesson", attempt=participant.attempts + 1)
    elif (check := participant.open_check) and check.kind == Check.Kind.TEST:
        state = _test_state(participant, check)
    elif chat := participant.running_chat:
        state = _chat_state(participant, chat)
        if state["step"] == "write" and campaign.status == Campaign.Status.CLOSED:
            return None
    elif chat := participant.answered_chat:
        state = _responder_state(participant, chat)
    elif asked := participant.open_check or participant.held:
        state = _state(**what_is_asked(campaign, asked), progress=_progress(participant))
    else:
        return None
    return state | {"can_correct": may_correct(participant), "wording": participant.wording}


def may_correct(participant: Participant) -> bool:
    """Not for long after their end, or scores could drift from a published report."""
    if participant.last_labelled_id is None and participant.last_check_id is None:
        return False
    if (ended_at := participant.ended_at) is None:
        return True
    return participant.campaign.status != Campaign.Status.CLOSED and timezone.now() - ended_at < TIME_TO_CORRECT


def _final_state(participant: Participant) -> State:
    ending = str(participant.ending)
    notice = _notice("withdrawn" if participant.withdrawn else "no_work" if ending == Ending.FULL else ending)
    out = way_out(participant.campaign, ending, participant.external_id, participant.code)
    if out["pay"] == Pay.PART and not participant.share:
        out["pay"] = Pay.NONE.value
    return _state("done", **out, **notice, comment=participant.comment, withdrawn=participant.withdrawn)


def _test_state(participant: Participant, check: Check) -> State:
    checks = current_attempt(participant)
    test = {"done": checks.index(check), "total": len(checks), "allowed_wrong": allowed_wrong(len(checks))}
    state = _state(**what_is_asked(participant.campaign, check), test=test | {"attempt": check.attempt})
    if check.answers is None:
        return state | {"step": "test"}
    feedback = {"right": check.is_right, "answers": check.right, "explanation": check.explanation}
    return state | {"step": "feedback", "feedback": feedback}


def _progress(participant: Participant) -> dict[str, int]:
    if chat := participant.chat:  # what they hold is its rating, or a gold item that follows it
        return _chat_progress(participant, labelled_turns(chat.pk), chat)
    return {"done": participant.answered_items, "total": task_size(participant.campaign)}


def _chat_state(participant: Participant, chat: Conversation) -> State:
    rules = participant.campaign.rules
    turns = turns_of(chat.pk)
    shown = [turn for turn in turns if turn.is_shown]
    labelled = labelled_turns(chat.pk)
    # Judged by the turn, not the hold: outside a transaction the hold may have been read before the reply was stored.
    if len(shown) < len(turns):
        step = "wait"
    else:
        step = "label" if labelled < sum(turn.status == Turn.Status.GENERATED for turn in turns) else "write"
    return _state(
        step,
        ask=shown[-1].handle if step == "label" else None,
        turns=[shown_turn(turn.handle, turn.role, turn.text) for turn in shown],
        progress=_chat_progress(participant, labelled, chat),
        can_finish=step == "write" and labelled >= rules.bot_turns.min,
        **({"questions": shown_questions(participant.campaign.questions_about(0))} if step == "label" else {}),
    )


def _responder_state(participant: Participant, chat: Conversation) -> State:
    turns = turns_of(chat.pk)
    return _state(
        "wait" if turns[-1].has_text else "write",
        turns=[shown_turn(turn.handle, turn.role, turn.text) for turn in turns if turn.has_text],
        progress=_chat_progress(participant, sum(turn.status == Turn.Status.GENERATED for turn in turns), chat),
        as_bot=True,
    )


def _chat_progress(participant: Participant, labelled: int, chat: Conversation) -> dict[str, int]:
    rules = participant.campaign.rules
    return {
        "done": finished_chats(participant.pk, chat.pk),
        "total": rules.conversations_per_participant,
        "labelled": labelled,
        "min": rules.bot_turns.min,
        "max": rules.bot_turns.max,
    }


def last_answer(participant: Participant) -> State | None:
    campaign = participant.campaign
    if check := participant.last_check:
        asked, answers = what_is_asked(campaign, check), check.answers or {}
    elif assignment := participant.last_labelled:
        asked = what_is_asked(campaign, assignment)
        answers = Label.objects.get(item=assignment.item_id, rater=participant.pseudonym).answers
        answers = sides.as_given(answers) if is_pair(assignment) else answers
    else:
        return None
    return asked | {"answers": answers}


def seconds_until_reply(participant: Participant) -> float | None:
    """How long a stored reply is still being held back."""
    now = timezone.now()
    held_back = _held_back(participant.chat_id, now) if participant.chat_id else None
    return (held_back[0] - now).total_seconds() if held_back else None


@prepared.first
def _held_back(chat: int, now: datetime) -> QuerySet[Turn, Any]:
    return Turn.objects.filter(conversation=chat, show_at__gt=now).values_list("show_at")
