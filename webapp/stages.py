"""A campaign's work comes in five stages, in a shuffled order. So whatever has been labelled is a random sample."""

from collections.abc import Iterable

from webapp.keys import key_of

STAGES = 5  # one for each look
OUTSIDE_SAMPLE = 0
# Drawing from the front of a queue completes replies early; drawing at random within it mixes who rates with whom.
WINDOW = 100
_BITS = 56


def stages_of(names: Iterable[str], sample: int | None = None) -> dict[str, int]:
    """Each context's or chat's stage, in the order of work."""
    shuffled = sorted(names, key=key_of)
    size = min(sample or len(shuffled), len(shuffled))
    return {name: 1 + STAGES * at // size if at < size else OUTSIDE_SAMPLE for at, name in enumerate(shuffled)}


def rank_of(stage: int, name: str) -> int:
    """Replies to one context share it, and so are labelled at about the same time."""
    return stage << _BITS | key_of(name) >> (63 - _BITS)


def rank_after(stage: int) -> int:
    return (stage + 1) << _BITS
