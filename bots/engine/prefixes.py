"""The keys and values of recent chats, so that a chat's next turn reads only what is new. Used in turn, so unlocked."""

import weakref
from dataclasses import dataclass

from torch import Tensor

from bots.engine import limits

MOST = 512  # bounds the search, for models whose keys are tiny


@dataclass(eq=False)
class Prefix:
    owner: weakref.ref  # to the model
    live: bool
    tokens: list[int]  # a prompt, then the reply that won
    prompt_length: int
    stored: Tensor  # [..., tokens, width]
    notes: dict[int, Tensor]


_kept: list[Prefix] = []  # the oldest is first


def longest(owner: object, tokens: list[int]) -> tuple[Prefix | None, int]:
    """The prefix that shares the longest start with these tokens, and that start's length."""
    shared = {prefix: shared_length(prefix.tokens, tokens) for prefix in _kept if prefix.owner() is owner}
    return max(shared.items(), key=lambda pair: pair[1], default=(None, 0))


def keep(new: Prefix) -> None:
    """It replaces its chat's earlier turn. Background work never pushes out a live chat."""
    room = limits.prefix_bytes()
    if new.stored.nbytes > room:
        return
    _kept[:] = [*(old for old in _kept if old.owner() is not None and not _replaces(new, old)), new]
    excess = sum(prefix.stored.nbytes for prefix in _kept) - room
    while excess > 0 or len(_kept) > MOST:
        leaving = min(_kept, key=lambda prefix: prefix.live)
        _kept.remove(leaving)
        excess -= leaving.stored.nbytes


def clear() -> bool:
    """Whether that freed anything."""
    freed = bool(_kept)
    _kept.clear()
    return freed


def _replaces(new: Prefix, old: Prefix) -> bool:
    alike = new.owner() is old.owner() and new.live == old.live
    return alike and new.tokens[: old.prompt_length] == old.tokens[: old.prompt_length]


def shared_length(one: list[int], other: list[int]) -> int:
    differences = (at for at, (left, right) in enumerate(zip(one, other, strict=False)) if left != right)
    return next(differences, min(len(one), len(other)))
