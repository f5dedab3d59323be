"""A participant picks a side. What is stored is the outcome for the item's own conversation, and where that stood."""

from evaluation.records import Answers


def _sides(flipped: bool) -> dict[str, str]:
    own, rival = ("right", "left") if flipped else ("left", "right")
    return {"win": own, "loss": rival, "tie": "tie"}


def as_stored(given: Answers, flipped: bool) -> Answers:
    sides = _sides(flipped)
    return {"outcome": next(name for name, side in sides.items() if side == given["better"]), "side": sides["win"]}


def as_given(stored: Answers) -> Answers:
    return {"better": _sides(stored["side"] == "right")[str(stored["outcome"])]}
