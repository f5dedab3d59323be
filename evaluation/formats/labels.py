"""The rules for labels and ratings, the same in every format."""

import json
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from evaluation.formats import values
from evaluation.formats.faults import shown
from evaluation.records import PAIR_ANSWERS, Answers, InputError, Label, Source, gated, storable

SSA = ("sensible", "specific")
DETAILS = ("source", "seconds", "instructions", "excluded")
UNNAMED_RULE = "marked in the imported file"
FURTHER_KEY, SIMULATED_KEY, SHARED_KEY = "further_answers", "simulated_campaign", "shared_copy"  # in a released dataset
_KNOWN = frozenset(("rater", *SSA, *DETAILS))
_KEPT_SOURCES: dict[str, Source] = {"simulation": "simulation", "model": "model"}
_IS_EXCLUDED = values.YES_OR_NO | dict.fromkeys(["", "-", "none", "null", "na", "n/a", "nan"], False)


def parse_label(item: object) -> Label:
    label = _parse(item)
    if "specific" in label.answers and "sensible" not in label.answers:
        raise InputError("'specific' is answered but 'sensible' is not")
    for question, answer in label.answers.items():
        label.answers[question] = values.yes_or_no(answer, question) if question in SSA else _further(answer)
    label.answers = gated(label.answers)
    return label


def parse_rating(item: object) -> Label:
    rating = _parse(item)
    for question, answer in rating.answers.items():
        if question in SSA:
            raise InputError(f"'{question}' is asked about one reply, not a whole conversation; move or rename it")
        rating.answers[question] = _further(answer)
    return rating


def parse_preference(item: object) -> Label:
    label = _parse(item)
    given, label.answers = label.answers, {}
    for question, answer in given.items():
        if question in SSA:
            raise InputError(f"'{question}' is asked about one reply, not a pair; give it a label of its own")
        if (name := question.lower()) not in PAIR_ANSWERS:
            label.answers[question] = _further(answer)
        elif name in label.answers:
            raise InputError(f"'{name}' is given twice")
        elif (word := str(answer).strip().lower()) in PAIR_ANSWERS[name]:
            label.answers[name] = word
        else:
            raise InputError(f"'{name}' must be one of {', '.join(PAIR_ANSWERS[name])}, not {shown(answer)}")
    if "outcome" not in label.answers:
        raise InputError("a label on a pair needs an 'outcome': win, tie or loss")
    return label


def check_rival(bot: str | None, rival: str | None) -> None:
    if rival is None:
        raise InputError("the rival's bot has no name")
    if bot is not None and unicodedata.normalize("NFC", bot) == unicodedata.normalize("NFC", rival):
        raise InputError(f"{shown(rival)} is its own rival; a pair needs two different bots")


def written_rule(label: Label) -> str | None:
    """Its `excluded`, spelt so that a rule called "no" is not read back as no rule."""
    rule = label.excluded
    return f'"{rule.strip()}"' if rule is not None and rule.strip().lower() in _IS_EXCLUDED else rule


def one_per_rater(labels: Iterable[tuple[int, Label]], places: str) -> list[Label]:
    """Drop repeats of a rater's answers, and refuse a change of them. Each label comes with its place."""
    kept = []
    first: dict[str, tuple[int, Label]] = {}
    for place, label in labels:
        if label.rater in first:
            earlier_place, earlier = first[label.rater]
            if _meaning(earlier.answers) != _meaning(label.answers):
                raise InputError(
                    f"rater {shown(label.rater)} gives different answers in {places} {earlier_place} and {place}; "
                    "keep one of them"
                )
            if (earlier.excluded is None) != (label.excluded is None):
                raise InputError(
                    f"rater {shown(label.rater)} is excluded in only one of {places} {earlier_place} and {place}; "
                    "keep one of them"
                )
            continue
        if label.rater is not None:
            first[label.rater] = place, label
        kept.append(label)
    return kept


def _meaning(answers: Answers) -> Answers:
    return {**answers, "specific": False} if answers.get("sensible") is False else answers


def _parse(item: object) -> Label:
    if not isinstance(item, dict):
        raise InputError(f"expected an object with a rater and answers, not {shown(item)}")
    given: dict[str, Any] = {}
    for key, value in _unfolded(item) if FURTHER_KEY in item else item.items():
        if values.missing(value):
            continue
        field = key if key in _KNOWN else _field(key)
        if field in given:
            raise InputError(f"{shown(field)} is given twice")
        given[field] = value
    label = Label(values.name(given.pop("rater", None), "rater"), given)
    if "source" in given:
        label.source = _KEPT_SOURCES.get(str(given.pop("source")).strip().lower(), label.source)
    if SIMULATED_KEY in given and values.yes_or_no(given.pop(SIMULATED_KEY), SIMULATED_KEY) and label.source != "model":
        label.source = "simulation"
    given.pop(SHARED_KEY, None)
    if "seconds" in given:
        label.seconds = float(values.number(given.pop("seconds"), "seconds"))
        if label.seconds < 0:
            raise InputError("'seconds' is negative")
    if "instructions" in given:
        label.instructions = values.name(given.pop("instructions"), "instructions")
    if "excluded" in given:
        label.excluded = _rule(given.pop("excluded"))
    if not given:
        raise InputError("no question is answered; add the answer, or remove the label")
    return label


def _unfolded(item: dict[Any, Any]) -> list[tuple[Any, Any]]:
    """A fixed schema holds the answers to further questions together, as JSON."""
    further = item[FURTHER_KEY]
    if isinstance(further, str):
        with suppress(ValueError, RecursionError):
            further = json.loads(further)
    if not isinstance(further, dict):
        return list(item.items())
    return [*((key, value) for key, value in item.items() if key != FURTHER_KEY), *further.items()]


def _rule(value: object) -> str | None:
    """Exports name the rule; other programs' files say only yes or no."""
    is_excluded = _IS_EXCLUDED.get(str(value).strip().lower())
    if is_excluded is None:
        return values.name(value, "excluded")
    return UNNAMED_RULE if is_excluded else None


def _field(key: object) -> str:
    field = values.name(str(key).strip(), "a question's name")
    if field is None:
        raise InputError("an answer has no question's name")
    return field.lower() if field.lower() in _KNOWN else field


def _further(answer: object) -> bool | int | float | str:
    """An answer to a further question. What a table's cell could not hold exactly is kept as JSON text."""
    if isinstance(answer, str):
        return storable(answer)
    if isinstance(answer, int | float) and abs(answer) < values.EXACT:
        return answer
    return json.dumps(values.free_form(answer), ensure_ascii=False)
