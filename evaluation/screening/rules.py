"""The rules by which a rater is flagged."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from evaluation.screening.evidence import Evidence, Figures, figures, texts
from evaluation.screening.odds import CARELESS, MOST_BLAME, log_ratio
from evaluation.screening.schedule import LEAST_CHECKS
from evaluation.screening.votes import ALWAYS_NO, ALWAYS_YES, AT_RANDOM, vote_log_ratios

EARLY = 3.5  # the log ratio needed before the checks that everybody gets are in, so that a bad start is not enough
VOTES_ALONE = 6.0  # of the votes, whatever the gold items say
LONE_BLAME = 1.5  # the most that votes count where one other rater saw them, who may be the careless one
SAME = 0.9  # the least share of votes that counts as always the same
FAST_SECONDS, LEAST_TIMED = 1.5, 8
LEAST_MESSAGES, MESSAGE_SHARE = 3, 0.25  # pasted or repeated
LEAST_SHORT, SHORT_SHARE = 20, 0.8  # repeated, counting short messages too
ANSWERS = ("not sensible", "sensible only", "sensible and specific")


@dataclass(frozen=True)
class Flag:
    rule: str
    reason: str


def flags(evidence: Evidence) -> list[Flag]:
    facts = figures(evidence)
    return [*_of_answers(evidence, facts), *_of_speed(evidence, facts), *_of_messages(evidence, facts)]


def _of_answers(evidence: Evidence, facts: Figures) -> Iterator[Flag]:
    votes = evidence.votes
    can_be_outvoted = 2 * sum(sum(vote.others) > 1 for vote in votes) >= facts.compared
    ratio = log_ratio(evidence, MOST_BLAME if can_be_outvoted else LONE_BLAME)
    if ratio > (CARELESS if facts.gold_total >= LEAST_CHECKS else EARLY):
        yield Flag("careless", f"Their answers look careless: {_summary(evidence, facts)}.")
    if facts.agreement is None or not can_be_outvoted:
        return
    always_no, at_random, always_yes = vote_log_ratios(votes)[0, [ALWAYS_NO, AT_RANDOM, ALWAYS_YES]]
    if (facts.same_answer_share or 0) >= SAME:
        never_specific, always_specific = vote_log_ratios(votes, yes_from=2)[0, [ALWAYS_NO, ALWAYS_YES]]
        answer = sorted(vote.answer for vote in votes)[len(votes) // 2]
        ratio = (always_no, max(always_yes, never_specific), max(always_yes, always_specific))[answer]
        if ratio > VOTES_ALONE:
            same = sum(vote.answer == answer for vote in votes)
            reason = (
                f'Answered "{ANSWERS[answer]}" on {same} of {len(votes)} replies, where other raters often did not.'
            )
            yield Flag("same_answer", reason)
    elif at_random > VOTES_ALONE:
        reason = f"Agreed with other raters {facts.agreement:.0%} of the time on {facts.compared} replies"
        yield Flag("disagrees", f"{reason}, which fits guessing far better than honest work.")


def _summary(evidence: Evidence, facts: Figures) -> str:
    parts = []
    if facts.gold_total:
        parts.append(f"{facts.gold_right} of {facts.gold_total} gold items right")
    if evidence.votes:
        parts.append(
            f"{sum(vote.answer > 0 for vote in evidence.votes)} of {len(evidence.votes)} replies called sensible"
        )
    if facts.agreement is not None:
        parts.append(f"{facts.agreement:.0%} agreement with other raters")
    return ", ".join(parts)


def _of_speed(evidence: Evidence, facts: Figures) -> Iterator[Flag]:
    timed = len(evidence.seconds)
    if timed >= LEAST_TIMED and facts.median_seconds is not None and facts.median_seconds < FAST_SECONDS:
        seconds = math.floor(facts.median_seconds * 100) / 100
        yield Flag("too_fast", f"Took a median of {seconds:g} seconds over {timed} replies, too little to read them.")


def _of_messages(evidence: Evidence, facts: Figures) -> Iterator[Flag]:
    least = max(LEAST_MESSAGES, MESSAGE_SHARE * facts.messages)
    if facts.pasted >= least:
        yield Flag("pasted", f"Pasted {facts.pasted} of their {facts.messages} messages.")
    if facts.repeated >= least:
        yield Flag("repeated", f"{facts.repeated} of their {facts.messages} messages repeat an earlier one.")
    elif (again := facts.messages - len(set(texts(evidence)))) >= max(LEAST_SHORT, SHORT_SHARE * facts.messages):
        yield Flag(
            "repeated", f"{again} of their {facts.messages} messages, short ones included, repeat an earlier one."
        )
