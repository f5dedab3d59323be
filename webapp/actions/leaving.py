"""Going before the end, and reporting a reply. Callers hold the campaign's lock and save the participant."""

from django.db.models import Q

from webapp.actions import chatting, holds
from webapp.actions.refusals import RefusedStepError
from webapp.models import Assignment, Check, Participant, Turn
from webapp.models.participants import Ending
from webapp.queries.instructions import gold_slots


def leave(participant: Participant, ending: str | None = None) -> None:
    if participant.ending:
        return
    has_begun = participant.stage in (Participant.Stage.LESSON, Participant.Stage.TEST)
    had_work = has_begun or participant.dealt or participant.open_check_id or participant.checks_answered
    chatting.break_off(participant)
    campaign = participant.campaign
    has_checks_left = participant.open_check_id or participant.check_slots < gold_slots(campaign)
    if campaign.is_interactive and chatting.has_done_enough(participant) and not has_checks_left:
        ending = Ending.FINISHED
    holds.let_go(participant, ending or (Ending.LEFT_EARLY if had_work else Ending.FULL))


def report(participant: Participant, handle: int, reason: str, leaves: bool) -> None:
    conversation, reply = _shown_to(participant, handle)
    complaint = {"conversation_id": conversation, "reply": reply, "reason": reason}
    participant.complaints.get_or_create(handle=handle, defaults=complaint)
    if leaves:
        leave(participant, Ending.REPORTED)


def _shown_to(participant: Participant, handle: int) -> tuple[int | None, str]:
    """A turn's conversation and text. In a live chat it must be the other side's, since they wrote the rest."""
    dealt = Assignment.objects.filter(participant=participant)
    is_theirs = Q(conversation__in=dealt.values("conversation")) | Q(conversation__in=dealt.values("item__rival"))
    if participant.campaign.is_interactive:
        is_theirs &= Q(status=Turn.Status.GENERATED)
        is_theirs |= Q(conversation__in=participant.answered.all(), role="user")
    if turn := Turn.objects.filter(is_theirs, handle=handle).first():
        return turn.conversation_id, turn.text
    for check in participant.checks.filter(kind=Check.Kind.GOLD):
        if shown := next((each for each in [*check.turns, *(check.beside or [])] if each["id"] == handle), None):
            return None, shown["text"]
    raise RefusedStepError("not_yours")
