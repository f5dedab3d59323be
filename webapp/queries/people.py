"""Participants as a researcher sees them."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from typing import Any, Literal

from django.core.paginator import Page
from django.db.models import Exists, OuterRef, Q
from pydantic import Field

from bots.specs import Text
from evaluation.screening import figures, flags
from webapp.models import Campaign, Check, Complaint, Participant
from webapp.models.participants import PAY
from webapp.queries.browsing import Paging, page_of
from webapp.queries.chats import chats_of, was_written_in
from webapp.queries.evidence import evidence_of, flagged_in
from webapp.queries.participants import pseudonym_of

FIELDS = (
    *("id", "external_id", "pseudonym", "labels", "written", "stage", "ending", "code", "comment", "wording"),
    *("consented_at", "seen_at", "ended_at", "share", "excluded", "withdrawn"),
)


class PeopleFilters(Paging):
    show: Literal["all", "flagged", "excluded", "reported"] = Field("all", description="flagged omits the excluded.")
    id: Text | None = Field(None, max_length=200, description="Their id, even once dropped; a pseudonym; or a code.")


def people_matching(campaign: Campaign, filters: PeopleFilters) -> tuple[Page[Any], Counter[str]]:
    """The page asked for, newest first; and, where the flagged are asked for, how many have each flag."""
    found = campaign.participants.order_by("-pk")
    counts = Counter[str]()
    if sought := (filters.id or "").strip():
        pseudonyms = (sought, pseudonym_of(campaign, sought))
        found = found.filter(Q(external_id=sought) | Q(pseudonym__in=pseudonyms) | Q(code=sought.upper()))
    if filters.show == "excluded":
        found = found.exclude(excluded=None)
    elif filters.show == "reported":
        found = found.filter(Exists(Complaint.objects.filter(participant=OuterRef("pk"))))
    rows: Any = found
    if filters.show == "flagged":
        flagged = list(flagged_in(found))
        rows = [person for person, _ in flagged]
        counts.update(flag.rule for _, theirs in flagged for flag in theirs)
    page = page_of(rows, filters)
    page.object_list = [summary_of(person) for person in page]
    return page, counts


def summary_of(person: Participant) -> dict[str, Any]:
    evidence = evidence_of(person)
    return {
        **{name: getattr(person, name) for name in FIELDS},
        "ending_in_words": person.get_ending_display(),
        "pay": PAY.get(person.ending),
        "figures": asdict(figures(evidence)),
        "flags": [asdict(flag) for flag in flags(evidence)],
    }


def details_of(person: Participant) -> dict[str, Any]:
    checks = person.checks.filter(shown_at__isnull=False).order_by("pk")
    chats = chats_of(person.pk).filter(was_written_in()).order_by("pk")
    return summary_of(person) | {
        "test": [_answered(check) for check in checks if check.kind == Check.Kind.TEST],
        "gold": [_answered(check) for check in checks if check.kind == Check.Kind.GOLD],
        "reports": list(person.complaints.order_by("pk").values("conversation", "reply", "reason", "created_at")),
        "chats": [
            {"id": pk, "bot": bot, "ending": ending, "as_bot": responder == person.pk}
            for pk, bot, ending, responder in chats.values_list("pk", "bot__name", "ending", "responder")
        ],
    }


def _answered(check: Check) -> dict[str, Any]:
    known = {name: getattr(check, name) for name in ("name", "attempt", "right", "answers", "seconds", "is_right")}
    return known | {"turns": [turn["text"] for turn in check.turns]}
