"""What a participant is shown of the item or check in their hands."""

import math
from typing import Any

from webapp.models import Assignment, Campaign, Check, Item
from webapp.queries.chats import messages_of
from webapp.questions import BETTER, SSA_QUESTIONS, Question

Shown = list[dict[str, Any]]


def is_pair(asked: Assignment | Check) -> bool:
    return bool(asked.beside if isinstance(asked, Check) else asked.item.rival_id)


def questions_of(campaign: Campaign, asked: Assignment | Check) -> list[Question]:
    if is_pair(asked):
        return [BETTER]
    if isinstance(asked, Assignment):
        return campaign.questions_about(asked.item.position)
    if asked.kind == Check.Kind.TEST:
        return SSA_QUESTIONS
    return campaign.questions_about(None if asked.kind == Check.Kind.RATING else len(asked.turns) - 1)


def shown_questions(questions: list[Question]) -> Shown:
    return [question.shown() for question in questions]


def shown_turn(handle: int, role: str, text: str) -> dict[str, Any]:
    return {"id": handle, "speaker": "bot" if role == "assistant" else "user", "text": text}


def _stored(conversation: int, last: float = math.inf) -> Shown:
    """A system prompt may name the bot."""
    return [shown_turn(*turn) for at, *turn in messages_of(conversation) if at <= last and turn[1] != "system"]  # type: ignore[arg-type]


def _copied(turns: Shown) -> Shown:
    return [shown_turn(turn["id"], turn["role"], turn["text"]) for turn in turns if turn["role"] != "system"]


def what_is_asked(campaign: Campaign, asked: Assignment | Check) -> dict[str, Any]:
    """An item's questions, with its conversation up to the turn that they are about."""
    if isinstance(asked, Check):
        shown = _of_check(campaign, asked)
    elif (item := asked.item).task == Item.Task.WRITE:
        return {"step": "write", "turns": _stored(asked.conversation_id, (item.position or 0) - 1), "as_bot": True}
    elif item.rival_id:
        sides = [_stored(asked.conversation_id), _stored(item.rival_id)]
        shown = _side_by_side(*(reversed(sides) if asked.flipped else sides))
    elif item.position is None:
        shown = {"step": "rate", "turns": _stored(asked.conversation_id)}
    else:
        shown = {"step": "label", "turns": _stored(asked.conversation_id, item.position)}
    return shown | {"ask": asked.handle, "questions": shown_questions(questions_of(campaign, asked))}


def _of_check(campaign: Campaign, check: Check) -> dict[str, Any]:
    if check.beside:
        return _side_by_side(_copied(check.turns), _copied(check.beside))
    shown = {"step": "rate" if check.kind == Check.Kind.RATING else "label", "turns": _copied(check.turns)}
    return shown | ({"aside": True} if check.kind == Check.Kind.GOLD and campaign.is_interactive else {})


def _side_by_side(left: Shown, right: Shown) -> dict[str, Any]:
    """Two replies to one context show it once. Whole chats show all."""
    contexts = [[(turn["speaker"], turn["text"]) for turn in side[:-1]] for side in (left, right)]
    shared = len(left) - 1 if contexts[0] == contexts[1] else 0
    return {"step": "compare", "turns": left[:shared], "sides": {"left": left[shared:], "right": right[shared:]}}
