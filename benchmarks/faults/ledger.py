"""What the crowd sent, was told and saw. People's threads only ever append to it."""

from dataclasses import dataclass, field

Transcript = tuple[tuple[str, str], ...]  # each turn's role and text


@dataclass
class Call:
    """One call, through all of its repeats."""

    person: str
    path: str
    text: str  # the message, or the reply that is labelled
    answers: dict[str, bool] | None
    began: float
    ended: float | None = None
    status: int | None = None

    @property
    def acknowledged(self) -> bool:
        return self.status == 200


@dataclass
class Wait:
    """From first sending a message until its reply is seen."""

    began: float
    ended: float | None = None
    pushed: bool | None = None  # by the socket; None if the reply was there before it


@dataclass
class Ledger:
    calls: list[Call] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)
    seen: list[tuple[str, Transcript, float]] = field(default_factory=list)  # by whom, and when
    failures: list[str] = field(default_factory=list)  # attempts that had to be repeated, and sockets that broke
    sent_away: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)  # what no log may hold

    def acknowledged(self, *paths: str, since: float = 0) -> list[Call]:
        return [call for call in self.calls if call.acknowledged and call.path in paths and call.ended >= since]
