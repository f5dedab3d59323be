"""What other tools' column names usually mean. These are only ever offered, never applied unasked."""

import re
from collections.abc import Sequence

from evaluation.formats.table import columns
from evaluation.spelling import nearest

# The likelier names come first.
_USUAL = {
    "bot": "botname model modelname system systemname chatbot agent botid modelid",
    "conversation": "conversationid convid dialogid dialogueid chatid dialog dialogue chat contextid itemid item",
    "turn": "turnid turnindex turnnumber turnno",
    "context": "prompt history usermessage input query question message user",
    "reply": "response botresponse botreply modelresponse output completion generation answer",
    "rater": "raterid annotator annotatorid workerid worker prolificpid participantid participant judge coder",
    "sensible": "sensibleness issensible makessense sense",
    "specific": "specificity isspecific",
    "seconds": "worktimeinseconds duration timetaken",
    "rival_bot": "rivalbot rival opponent",
    "rival_reply": "rivalreply rivalresponse",
    columns.IGNORED: "x index level0",  # row numbers, read back as a column and saved again
}
_MEANINGS = {name: meaning for meaning, names in _USUAL.items() for name in (meaning, *names.split())}
_RANKS = {name: rank for rank, name in enumerate(_MEANINGS)}


def is_usual(name: str) -> bool:
    return _plain(name) in _MEANINGS


def suggested(names: Sequence[str]) -> dict[int, str]:
    """By place, for a header's columns that have no meaning yet. No meaning is offered twice."""
    free = [
        (place, _plain(name)) for place, name in enumerate(names) if name not in (*columns.MEANINGS, *columns.UNREAD)
    ]
    usual = sorted((each for each in free if each[1] in _MEANINGS), key=lambda each: _RANKS[each[1]])
    guesses = [(place, _MEANINGS[name]) for place, name in usual]
    guesses += [(place, near) for place, name in free if (near := nearest(name, columns.FIRST, cutoff=0.8))]
    found: dict[int, str] = {}
    for place, meaning in guesses:
        if meaning == columns.IGNORED or meaning not in (*names, *found.values()):
            found.setdefault(place, meaning)
    return found


def _plain(name: str) -> str:
    """MTurk puts Input. or Answer. before a name."""
    return re.sub(r"^(input|answer)\.|[\W_]", "", name[:60].lower())
