"""Packing token sequences into prefix trees, so that a model reads what they share only once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

Tokens = tuple[int, ...]

# Attention costs the square of a tree's size, and a new tree must read its shared start again.
# So a tree of over SMALL nodes ends where that start is a small part of it, and one of over LARGE ends anywhere.
SMALL, LARGE, SMALL_PART = 256, 2048, 8


class Continuation(NamedTuple):
    context: Tokens  # never empty
    tokens: Tokens  # the ones to score

    def inputs(self) -> Tokens:
        return self.context + self.tokens[:-1]  # nothing is predicted from the last token


@dataclass
class Tree:
    """One entry in each list for every node, parents first. A root's parent is -1."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    predictors: dict[Continuation, list[int]] = field(default_factory=dict)  # the node before each scored token


def pack(continuations: Iterable[Continuation]) -> Iterator[Tree]:
    """In sorted order, the most that a sequence shares with any earlier one is what it shares with the last."""
    tree = Tree()
    path: list[int] = []  # the last sequence's nodes
    for continuation in sorted(dict.fromkeys(continuations), key=Continuation.inputs):
        inputs = continuation.inputs()
        shared = 0
        while shared < min(len(path), len(inputs)) and tree.tokens[path[shared]] == inputs[shared]:
            shared += 1
        if len(tree.tokens) > min(SMALL + SMALL_PART * shared, LARGE):
            yield tree
            tree, shared = Tree(), 0
        del path[shared:]
        for token in inputs[shared:]:
            tree.parents.append(path[-1] if path else -1)
            tree.depths.append(len(path))
            path.append(len(tree.tokens))
            tree.tokens.append(token)
        tree.predictors[continuation] = path[-len(continuation.tokens) :]
    if tree.tokens:
        yield tree
