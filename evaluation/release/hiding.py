"""Conversations and a study, with nothing in them that points to a person or to the server."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import lru_cache
from typing import Any

from evaluation.formats.labels import SSA
from evaluation.records import PAIR_ANSWERS, TOO_LATE, Comparison, Conversation, Label, Message
from evaluation.release.masks import Masks
from evaluation.study import Study

_PSEUDONYM = re.compile(r"[pr]-[0-9a-f]{12}")
_OWN_NAME = re.compile(r"(chat|c)-[0-9a-f]{12}|[0-9a-f]{8}-[0-9]+")
# As a label table's rows are named, and rechecks of those. A guess can be tested against it.
_HASH_OF_TEXTS = re.compile(r"(.*: )?[0-9a-f]{16}", re.DOTALL)
_PLACE = re.compile(r"""(?<![^\s(,"'=])(?:[a-z][a-z0-9+]*://|[~.]{0,2}/|[A-Za-z]:[\\/]|\\\\)""")
# Imported columns that say who answered, and are no questions.
_ABOUT_THE_RATER = re.compile(
    r"(.*[\W_])?((worker|prolific|participant|rater|annotator|user|assignment|hit|session|study|submission|sona"
    r"|survey|completion)[\W_]?(id|pid|code)|ip([\W_]?address)?|e[\W_]?mail([\W_]?address)?|phone([\W_]?number)?)",
    re.IGNORECASE,
)
_PER_TURN = " (per turn)"


def without_place(model: str) -> str:
    """A model's name, less the folder or the address that it was at."""
    if not (found := _PLACE.search(model)):
        return model
    place = re.sub(r"^\w+://[^/]*|\?.*", "", model[found.start() :])
    return model[: found.start()] + "[private]/" + re.split(r"[\\/]", place.rstrip("\\/"))[-1]


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


class Hider:
    def __init__(self, masks: Masks, declared: Collection[str], options: Collection[tuple[str, str]]) -> None:
        """`declared` are the campaign's own questions, and `options` the answers that it offers to them."""
        self.masks, self.declared, self.options = masks, {*SSA, *declared}, options
        self.with_masked_answers: set[str] = set()
        self.pseudonym = lru_cache(maxsize=4096)(self._pseudonym)
        self.keeps = lru_cache(maxsize=4096)(self._keeps)

    def conversation(self, record: Conversation) -> Conversation:
        messages, is_touched = [], False
        for message in record.messages:
            content = self.masks.masked(message.content)
            extra = dict(message.extra)
            if content != message.content:
                # Contexts that differ only in what is masked must not count as one, or intervals would change.
                extra["masked"] = self.masks.fingerprint(f"context:{extra.get('masked')}:{message.content}")[:16]
                is_touched = True
            if isinstance(generation := extra.get("generation"), dict):
                extra["generation"] = self._generation(generation, is_touched)
            messages.append(Message(message.role, content, self._labels(message.labels), extra))
        extra = record.extra | {"reference": each_text(record.extra.get("reference"), self.masks.masked)}
        name = self._name(str(record.id), is_touched)
        pairs = [
            Comparison(self.conversation(pair.rival).bare(), self._labels(pair.labels, fixed=PAIR_ANSWERS))
            for pair in record.comparisons
        ]
        ratings = self._labels(record.ratings)
        return Conversation(messages, name, record.bot, ratings, extra, comparisons=pairs, stage=record.stage)

    def study(self, study: Study, questions: Collection[str]) -> Study:
        """Call it after the last conversation. An imported answer may be a target's name, or a number in a mean."""
        ratings = {}
        for target, given in study.ratings.items():
            bare = target if target in questions else target.removesuffix(_PER_TURN)
            question = max((name for name in questions if f"{bare}: ".startswith(f"{name}: ")), key=len)
            if bare != question:
                option = self._answer(question, bare.removeprefix(f"{question}: "))
                target = f"{question}: {option}{target.removeprefix(bare)}"
            if self.keeps(question) and (bare != question or question not in self.with_masked_answers):
                ratings[target] = given
        metrics = {
            name: replace(metric, scorer=self._public(metric.scorer), version=self._public(metric.version))
            for name, metric in study.metrics.items()
        }
        if excluded := study.exclusions:
            counts: Counter[tuple[str | None, str]] = Counter()
            for (rater, rule), count in excluded.labels.items():
                counts[self.pseudonym(rater), self.masks.masked(rule)] += count
            excluded = replace(excluded, labels=counts)
        return replace(study, ratings=ratings, metrics=metrics, exclusions=excluded)

    def _pseudonym(self, rater: str | None) -> str | None:
        is_safe = rater is None or _PSEUDONYM.fullmatch(rater)
        return rater if is_safe else "r-" + self.masks.fingerprint(f"rater:{rater}")[:12]

    def _keeps(self, question: str) -> bool:
        return question in self.declared or not _ABOUT_THE_RATER.fullmatch(question)

    def _name(self, name: str, is_touched: bool) -> str:
        if _HASH_OF_TEXTS.fullmatch(name):
            is_safe = not is_touched and self.masks.masked(name[:-16]) == name[:-16]
        else:
            is_safe = bool(_OWN_NAME.fullmatch(name)) or self.masks.masked(name) == name
        return name if is_safe else "c-" + self.masks.fingerprint(f"conversation:{name}")[:12]

    def _labels(self, labels: list[Label], fixed: Collection[str] = ()) -> list[Label]:
        """`fixed` answers are Turnmark's own words, which no redaction may touch."""
        hidden = []
        for label in labels:
            answers = {
                name: given if name in fixed else self._answer(name, given)
                for name, given in label.answers.items()
                if self.keeps(name)
            }
            rater = self.pseudonym(label.rater)
            if label.source == "model" and label.rater:
                rater = self.masks.masked_apart(without_place(label.rater))
            rule = label.excluded if label.excluded in (None, TOO_LATE) else self.masks.masked(str(label.excluded))
            version = label.instructions and self.masks.masked(label.instructions)
            if answers:
                hidden.append(Label(rater, answers, label.source, label.seconds, version, rule))
        return hidden

    def _answer(self, question: str, answer: Any) -> Any:
        if not isinstance(answer, str) or (question, answer) in self.options:
            return answer
        # An imported question with few distinct answers is taken for a choice, so those must stay distinct.
        masked = self.masks.masked(answer) if question in self.declared else self.masks.masked_apart(answer)
        if masked != answer:
            self.with_masked_answers.add(question)
        return masked

    def _generation(self, generation: dict[str, Any], is_touched: bool) -> dict[str, Any]:
        """Nobody reviews candidates or thinking, which may quote in part, and tokens spell out their text."""
        candidates = generation.get("candidates")
        candidates = [each for each in candidates if isinstance(each, dict)] if isinstance(candidates, list) else []
        texts = [each.get(key) for each in (generation, *candidates) for key in ("text", "thinking", "knowledge")]
        if is_touched or each_text(texts, self.masks.masked) != texts:
            generation = generation | {"candidates": None, "thinking": None, "knowledge": None}
        if generation.get("path") == "picked":  # they are other people's messages, word for word
            generation = generation | {"candidates": None}
        return generation | {"revision": each_text(generation.get("revision"), self._public)}

    def _public(self, model: str) -> str:
        return self.masks.without_secrets(without_place(model))
