"""Leaving a participant's labels out of the scores, and taking that back. It has no bearing on their work or pay."""

import re
from collections.abc import Collection

from evaluation.screening import Flag, flags
from webapp.actions import holds, sparing
from webapp.actions.writing import ConflictError, writing
from webapp.models import Campaign, Conversation, Participant
from webapp.queries.chats import chats_of
from webapp.queries.evidence import evidence_of, flagged_in
from webapp.queries.participants import labelled_items, labels_of

OWN_JUDGEMENT = "the researcher's judgement"


def exclude(participant: Participant, rule: str | None) -> None:
    """With no rule given, by the flags that they have."""
    if participant.withdrawn:
        raise ConflictError("Their data has been deleted, so there is nothing to exclude.")
    rule = rule and _with_pseudonyms(participant.campaign, rule)
    _set_exclusion(participant, rule or _rule_of(flags(evidence_of(participant))) or OWN_JUDGEMENT)


def _with_pseudonyms(campaign: Campaign, rule: str) -> str:
    """A rule is published, and outlives the ids."""
    people = campaign.participants.exclude(external_id=None).values_list("external_id", "pseudonym")
    named = {
        name.lower(): pseudonym for name, pseudonym in people if name and len(name) > 2 and name.lower() in rule.lower()
    }
    sought = "|".join(map(re.escape, sorted(named, key=len, reverse=True))) or "(?!)"
    return re.sub(rf"(?<!\w)({sought})(?!\w)", lambda name: named.get(name[0].lower(), "[id]"), rule, flags=re.I)[:200]


def include(participant: Participant) -> None:
    _set_exclusion(participant, None)


def apply_flags(campaign: Campaign, rules: Collection[str] | None) -> int:
    """Exclude all who have one of these flags, or any. All are judged first, so that the order can't matter."""
    found = [
        (participant, rule)
        for participant, theirs in flagged_in(campaign.participants.all())
        if (rule := _rule_of([flag for flag in theirs if rules is None or flag.rule in rules]))
    ]
    for participant, rule in found:
        _set_exclusion(participant, rule)
    return len(found)


def _rule_of(found: list[Flag]) -> str:
    return ", ".join(dict.fromkeys(flag.rule for flag in found))


def _set_exclusion(stale: Participant, rule: str | None) -> None:
    with writing(stale.campaign_id):
        participant = Participant.objects.get(pk=stale.pk)
        if participant.withdrawn:
            return
        holds.add_slots(labelled_items(participant), (rule is not None) - (participant.excluded is not None))
        labels_of(participant).update(excluded=rule)
        labels_of(participant).filter(excluded=None, item__void__isnull=False).update(excluded=holds.WRITER_EXCLUDED)
        finished = list(chats_of(participant.pk).filter(ending=Conversation.Ending.FINISHED))
        holds.count_chats(finished, -1)
        participant.excluded = rule
        participant.save(update_fields=["excluded"])
        holds.count_chats(finished, 1)
        holds.void_replies_of(participant)
        sparing.after_votes_change(participant.campaign, labelled_items(participant))
        sparing.after_votes_change(participant.campaign, participant.answered.values_list("items", flat=True))
