"""What the site has stored, held against the ledger. The crowd may go on meanwhile."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from benchmarks.faults.bot import answer_to
from benchmarks.faults.crowd import CHAT
from benchmarks.faults.ledger import Ledger, Transcript
from benchmarks.faults.researcher import RATERS, Stored


class Kind(StrEnum):
    LOST = "lost"
    DOUBLED = "doubled"
    ALTERED = "not what was sent"
    OVER = "over its raters"
    UNANSWERED = "no reply"
    MISANSWERED = "the wrong reply"
    CROSSED = "shown another's text"
    SENT_AWAY = "sent away"
    LEAKED = "a secret in the log"
    STUCK = "not resumed in time"
    DIED = "a process ended by itself"


class Breach(NamedTuple):
    kind: Kind
    detail: str


def audit(ledger: Ledger, stored: list[Stored], logs: str, before: float) -> set[Breach]:
    """All that was acknowledged `before` must be stored and answered. Read `stored` after that time."""
    return {
        *_labels(ledger, stored, before),
        *_messages(ledger, stored, before),
        *_replies(stored),
        *_screens(ledger, stored, before),
        *(Breach(Kind.SENT_AWAY, f"{n}: {reason}") for n, reason in enumerate(ledger.sent_away, 1)),
        *(Breach(Kind.LEAKED, secret) for secret in ledger.secrets if secret in logs),
    }


def _labels(ledger: Ledger, stored: list[Stored], before: float) -> Iterator[Breach]:
    sent = {(call.person, call.text): call.answers for call in ledger.calls if call.path == "labels"}
    counts: Counter[tuple[str, str]] = Counter()
    for campaign in stored:
        for message in (message for each in campaign.conversations for message in each["messages"]):
            labels = message.get("labels", [])
            if len(labels) > RATERS[campaign.campaign]:
                yield Breach(Kind.OVER, message["content"])
            for label in labels:
                key = (campaign.people.get(label["rater"], label["rater"]), message["content"])
                counts[key] += 1
                if sent.get(key) != {"sensible": label["sensible"], "specific": label["specific"]}:
                    yield Breach(Kind.ALTERED, f"the label {key}")
    yield from (Breach(Kind.DOUBLED, f"the label {key}") for key, count in counts.items() if count > 1)
    for call in ledger.acknowledged("labels"):
        if call.ended < before and not counts[call.person, call.text]:
            yield Breach(Kind.LOST, f"the label {call.person, call.text}")


def _messages(ledger: Ledger, stored: list[Stored], before: float) -> Iterator[Breach]:
    sent = {call.text for call in ledger.calls if call.path == "messages"}
    chats = [chat for campaign in stored if campaign.campaign == CHAT for chat in _transcripts(campaign)]
    counts = Counter(text for chat in chats for role, text in chat if role == "user")
    last = {chat[-1][1] for chat in chats}
    for text, count in counts.items():
        if count > 1:
            yield Breach(Kind.DOUBLED, f"the message {text[:17]}")
        if text not in sent:
            yield Breach(Kind.ALTERED, f"the message {text[:17]}")
    for call in ledger.acknowledged("messages"):
        if call.ended < before and (not counts[call.text] or call.text in last):
            yield Breach(Kind.UNANSWERED if counts[call.text] else Kind.LOST, f"the message {call.text[:17]}")


def _replies(stored: list[Stored]) -> Iterator[Breach]:
    for campaign in stored:
        if campaign.replies_given_up:
            yield Breach(Kind.UNANSWERED, f"{campaign.replies_given_up} given up in {campaign.campaign}")
        for turns in _transcripts(campaign):
            for at, (role, text) in enumerate(turns[1:], 1):
                if role == turns[at - 1][0]:
                    yield Breach(Kind.UNANSWERED if role == "user" else Kind.DOUBLED, f"before {text[:40]}")
                elif role != "user" and not text.startswith(answer_to(t for r, t in turns[:at] if r == "user")):
                    yield Breach(Kind.MISANSWERED, text)


def _screens(ledger: Ledger, stored: list[Stored], before: float) -> Iterator[Breach]:
    """Each screen showed the start of a stored conversation, and nobody else's message."""
    authors = {call.text: call.person for call in ledger.calls if call.path == "messages"}
    starts = {turns[: at + 1] for each in stored for turns in _transcripts(each) for at in range(len(turns))}
    for person, turns, when in list(ledger.seen):
        if any(authors.get(text, person) != person for _, text in turns):
            yield Breach(Kind.CROSSED, person)
        if when < before and len(turns) > 1 and turns not in starts:
            yield Breach(Kind.ALTERED, f"the screen that ended in {turns[-1][1][:40]}")


def _transcripts(campaign: Stored) -> list[Transcript]:
    return [tuple((turn["role"], turn["content"]) for turn in each["messages"]) for each in campaign.conversations]
