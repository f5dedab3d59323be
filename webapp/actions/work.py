"""A participant's calls. Each is one short transaction that returns the next state, and is harmless to repeat."""

from collections.abc import Callable
from typing import Any

from django.utils import timezone

from webapp import prepared
from webapp.actions import (
    chatting,
    dealing,
    erasing,
    gold,
    holds,
    labelling,
    leaving,
    onboarding,
    own_replies,
    partners,
)
from webapp.actions.refusals import RefusedStepError
from webapp.actions.writing import writing
from webapp.models import Campaign, Participant
from webapp.models.participants import Ending
from webapp.queries.door import Place
from webapp.queries.participants import participant_with_work
from webapp.queries.state import Obstacle, State, state_in_line, state_of, state_without_work
from webapp.queries.stopping import can_afford_a_newcomer

STATUS_OBSTACLES: dict[str, Obstacle] = {
    Campaign.Status.DRAFT: Obstacle.NOT_OPEN,
    Campaign.Status.PAUSED: Obstacle.PAUSED,
    Campaign.Status.CLOSED: Obstacle.CLOSED,
    Campaign.Status.HIDDEN: Obstacle.CLOSED,
}
PASSING = (Obstacle.NOT_OPEN, Obstacle.PAUSED, Obstacle.GENERATING, Obstacle.PARTNER)  # no reason to send anyone away


def resume(participant: Participant) -> State:
    return state_of(participant) or _act(participant, lambda _: None)


def label(participant: Participant, handle: int, answers: dict[str, Any]) -> State:
    def is_within_chat(current: Participant) -> bool:
        held, last = current.held, 2 * current.campaign.rules.bot_turns.max
        return _is_chatting(current) and bool(held and held.handle == handle and (held.item.position or last) < last)

    return _act(participant, lambda current: labelling.answer(current, handle, answers), is_within_chat)


def skip(participant: Participant, handle: int) -> State:
    return _act(participant, lambda current: labelling.skip(current, handle))


def go_on(participant: Participant, handle: int | None) -> State:
    return _act(participant, lambda current: onboarding.go_on(current, handle))


def send_message(participant: Participant, after: int | None, text: str, pasted: bool = False) -> State:
    write = chatting.add_message if participant.campaign.is_interactive else own_replies.write
    return _act(participant, lambda current: write(current, after, text, pasted), _is_chatting)


def finish_chat(participant: Participant) -> State:
    if not participant.campaign.is_interactive:
        raise RefusedStepError("no_chats")
    return _act(participant, chatting.finish_chat)


def leave_comment(participant: Participant, text: str) -> State:
    return _act(participant, lambda current: setattr(current, "comment", text))


def report(participant: Participant, handle: int, reason: str, leaves: bool) -> State:
    return _act(participant, lambda current: leaving.report(current, handle, reason, leaves))


def leave(participant: Participant) -> State:
    return _act(participant, leaving.leave)


def withdraw(participant: Participant) -> State:
    return _act(participant, erasing.withdraw)


def _is_chatting(participant: Participant) -> bool:
    """With a bot. A step in a chat between two people concerns them both."""
    chat = participant.running_chat
    return chat is not None and chat.responder_id is None and participant.campaign.status != Campaign.Status.CLOSED


def _act(
    stale: Participant,
    step: Callable[[Participant], None],
    is_within_chat: Callable[[Participant], bool] = lambda _: False,
) -> State:
    """Most of a chat's steps concern nobody else, and so need not wait for the whole campaign."""
    if is_within_chat(stale):
        with writing(stale.campaign_id, within_chat_of=stale.pk):
            if is_within_chat(participant := _reloaded(stale)):
                return _take_step(participant, step)
    with writing(stale.campaign_id):
        return _take_step(_reloaded(stale), step)


def _reloaded(stale: Participant) -> Participant:
    if (participant := participant_with_work(stale.pk)) is None:
        raise RefusedStepError("deleted")
    return participant


def _take_step(participant: Participant, step: Callable[[Participant], None]) -> State:
    before = _columns(participant)
    chatting.take_up_idle_chat(participant)
    step(participant)
    state = state_of(participant) or _advance(participant)
    # People who wait poll, and a write costs a sync to disk.
    if changed := [name for name, value in _columns(participant).items() if value != before[name]]:
        participant.seen_at = timezone.now()
        prepared.save(participant, *sorted({*changed, "seen_at"}))
    return state


def _columns(participant: Participant) -> dict[str, Any]:
    columns = {field.name: getattr(participant, field.attname) for field in Participant._meta.fields}
    return columns | {"dealt": dict(participant.dealt)}  # it is changed in place


def _advance(participant: Participant) -> State:
    """They have nothing in hand: deal them more, let them go, or say what is in the way."""
    if chat := participant.running_chat:
        chatting.end_and_ask(participant, chat)
    participant.hold_until = None
    if participant.answering_id and partners.was_left(participant):
        holds.let_go(participant, Ending.NO_PARTNER)
    elif (
        obstacle := _begin(participant) if participant.stage == Participant.Stage.NEW else _go_on(participant)
    ) is None:
        participant.admitted = True
    elif isinstance(obstacle, Place):
        return state_in_line(obstacle, participant)
    elif (ending := _ending_at(obstacle, participant)) is None:
        participant.admitted |= obstacle is Obstacle.PARTNER
        return state_without_work(obstacle, participant)
    else:
        holds.let_go(participant, ending)
    state = state_of(participant)
    assert state is not None
    return state


def _shut_by(participant: Participant) -> Obstacle | None:
    campaign = participant.campaign
    if obstacle := STATUS_OBSTACLES.get(campaign.status):
        return obstacle
    return None if participant.admitted or can_afford_a_newcomer(campaign) else Obstacle.FULL


def _begin(participant: Participant) -> Obstacle | None:
    """Nobody should sit the test only to learn that there is no work."""
    protocol = chatting if participant.campaign.is_interactive else dealing
    if (obstacle := _shut_by(participant) or protocol.lack_of_work(participant)) not in (None, Obstacle.GENERATING):
        return obstacle
    participant.stage = Participant.Stage.LESSON
    return None


def _go_on(participant: Participant) -> Obstacle | Place | None:
    campaign = participant.campaign
    protocol = chatting if campaign.is_interactive else dealing
    goes_on = campaign.status != Campaign.Status.CLOSED
    if not (participant.held or (campaign.is_interactive and goes_on and gold.deal_between_chats(participant))):
        if participant.has_worked and protocol.has_done_enough(participant):
            holds.let_go(participant, Ending.FINISHED)
            return None
        if obstacle := _shut_by(participant) or protocol.deal(participant):
            return obstacle
    holds.extend(participant)
    return None


def _ending_at(obstacle: Obstacle, participant: Participant) -> str | None:
    """None where they may wait, or have done nothing to be paid for. Waiting for a partner is work."""
    if obstacle is Obstacle.NO_PARTNER:
        return Ending.NO_PARTNER
    if obstacle in PASSING and not _has_waited_too_long(participant, obstacle):
        return None
    return Ending.NO_MORE_WORK if participant.has_worked or participant.waits_until else None


def _has_waited_too_long(participant: Participant, obstacle: Obstacle) -> bool:
    """A stalled bot must not keep people from their codes."""
    latest, patience = participant.latest, participant.campaign.longest_wait
    return obstacle is Obstacle.GENERATING and latest is not None and timezone.now() - latest.shown_at > patience
