"""What the documents of a release are written from."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from evaluation.metrics.catalogue import MODEL_LABELLED
from evaluation.records import Conversation, Label
from evaluation.repeats import Repeats
from evaluation.report import Report
from evaluation.tables import printable
from evaluation.tables.cells import counted

SIMULATED = "Simulated data: this campaign holds labels that no person gave. Do not report them as human judgements."
_SOURCES = {
    "person": "given by this campaign's participants",
    "import": "collected elsewhere and imported",
    "simulation": "simulated",
    "model": "given by a model, which count in no human score",
}


@dataclass
class Tally:
    """Counted as the tables are written."""

    conversations: int = 0
    masked_messages: int = 0
    excluded: int = 0
    comparisons: int = 0  # labels on pairs
    repeats: int = 0  # shared labels, under their second bot and later ones
    has_judge: bool = False
    sources: Counter[str] = field(default_factory=Counter)  # of every kind of label, each once
    participants: set[str | None] = field(default_factory=set)  # who gave those whose source is person
    versions: set[str | None] = field(default_factory=set)
    questions: set[str] = field(default_factory=set)
    _seen: Repeats = field(default_factory=Repeats)

    def add(self, record: Conversation) -> set[int | None]:
        """Returns the turns, from 1, whose labels it has seen under another bot. None stands for the ratings."""
        self.conversations += 1
        self.masked_messages += sum(message.extra.get("masked") is not None for message in record.messages)
        extras = [record.extra, *(message.extra for message in record.messages)]
        self.has_judge |= any(MODEL_LABELLED in extra.get("automatic_metrics", ()) for extra in extras)
        self.questions |= record.questions()
        of_pairs = [label for pair in record.comparisons for label in pair.labels]
        self.comparisons += len(of_pairs)
        self._count(of_pairs)
        shared = set()
        for turn, labels, is_repeat in self._seen.labels_in(record):
            if is_repeat:
                shared.add(turn)
                self.repeats += len(labels)
            else:
                self._count(labels)
        return shared

    def _count(self, labels: list[Label]) -> None:
        for label in labels:
            self.sources[label.source] += 1
            self.excluded += label.excluded is not None
            self.versions.add(label.instructions)
            if label.source == "person":
                self.participants.add(label.rater)


@dataclass(frozen=True)
class Facts:
    report: Report
    tally: Tally
    made_on: date
    kind: Literal["static", "interactive", "pairwise", "imported"]
    rules: dict[str, Any]
    bots: list[dict[str, Any]]
    questions: list[dict[str, Any]]  # those that the campaign declares, as last worded
    wordings: dict[str, dict[str, Any]]  # by version
    checks: dict[str, list[Any]]  # by rule: onboarding and gold, where they are on
    progress: dict[str, Any]  # is_sequential and looks_taken
    stopped_by: str | None = None  # why it closed itself, as a clause
    earlier: int = 0  # campaigns whose bots were in its report on the site
    is_second_opinion: bool = False
    description: str | None = None
    authors: list[str] = field(default_factory=list)
    license: str | None = None

    @property
    def name(self) -> str:
        return self.report["campaign"]["name"] + (" (simulated)" if self.simulated else "")

    @property
    def simulated(self) -> bool:
        return self.report["simulated"]

    @property
    def stops(self) -> dict[str, int]:
        """The bots that stopped early, each with its last look."""
        return {plain(bot["name"]): bot["rests_since"] for bot in self.bots if "rests_since" in bot}

    def bots_of_kind(self, kind: str) -> list[str]:
        return [plain(bot["name"]) for bot in self.bots if bot["kind"] == kind]

    @property
    def banner(self) -> list[str]:
        return [f"**{SIMULATED}**"] if self.simulated else []

    @property
    def contents(self) -> str:
        """A sentence or two, with none of the researcher's words."""
        tally, sources = self.tally, self.tally.sources
        people, copies = (len(self.bots_of_kind(kind)) for kind in ("human", "recheck"))
        bots = counted(len(self.bots) - people - copies, "chatbot") + " and a human baseline" * people
        amount = f"{counted(tally.conversations, 'conversation')} with {bots}"
        if not sources:
            return f"It has {amount}, and no labels."
        words = _SOURCES | ({"person": "entered on this campaign's page"} if self.simulated else {})
        origins = "; ".join(f"{sources[source]:,} {words[source]}" for source in words if sources[source])
        left_out = f" Of these, {tally.excluded:,} are marked as excluded from the scores." if tally.excluded else ""
        pairs = f" {tally.comparisons:,} of the labels compare two replies or chats." if tally.comparisons else ""
        return f"It has {amount}, and {counted(sources.total(), 'label')}: {origins}.{left_out}{pairs}"


def plain(text: object) -> str:
    """One line of Markdown that shows this text and does nothing else."""
    line = re.sub(r"[\\`*_\[\]<>|~&#$!{}]|^[-+=:]|:(?=//)", r"\\\g<0>", printable(str(text)))
    return re.sub(r"^(\d+)([.)])(?!\S)", r"\1\\\2", line)


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def grid(columns: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def document(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
