"""Joining two files' accounts of one conversation, as when each rater hands in a file."""

from dataclasses import replace
from itertools import zip_longest

from evaluation.records import Conversation, InputError, Label, Message


def merged(old: Conversation, new: Conversation) -> Conversation:
    """Both sets of labels on the longer of the two texts. Raises InputError where they contradict each other."""
    pairs = zip_longest(old.messages, new.messages)
    messages = [_message(*pair, number) if all(pair) else pair[0] or pair[1] for number, pair in enumerate(pairs, 1)]
    ratings = merged_labels(old.ratings, new.ratings, "it")
    stage = new.stage if old.stage is None else old.stage
    return replace(new, messages=messages, ratings=ratings, extra=new.extra | old.extra, stage=stage)


def _message(old: Message, new: Message, number: int) -> Message:
    if (old.role, old.content) != (new.role, new.content):
        raise InputError(f"message {number} is different there")
    labels = merged_labels(old.labels, new.labels, f"message {number}")
    return replace(old, labels=labels, extra=new.extra | old.extra)


def merged_labels(old: list[Label], new: list[Label], about: str) -> list[Label]:
    known = {label.rater: label for label in old if label.rater is not None}
    for label in new:
        if label.rater is None:
            continue
        first = known.get(label.rater, label)
        if any(first.answers.get(question, answer) != answer for question, answer in label.answers.items()):
            raise InputError(f"the rater {label.rater!r} answered differently about {about} there")
        excluded = label.excluded if first.excluded is None else first.excluded
        known[label.rater] = replace(first, answers=label.answers | first.answers, excluded=excluded)
    return [*known.values(), *(label for label in old + new if label.rater is None)]
