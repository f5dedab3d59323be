"""From a judge's answers to scores."""

import hashlib
from collections.abc import Callable
from statistics import fmean

from bots.interface import BotError
from bots.scorers.judge.questions import SAMPLE_CHAT, SENSIBLE, SPECIFIC, asked
from evaluation.metrics.interface import Dialogue, Scored
from evaluation.records import Chat

VERSION = "1"
Answers = tuple[float, float] | None  # sensible and specific, or None if either was not answered


class UnfinishedError(BotError):
    """A judge failed part of the way through. Its answers so far were paid for, and so are handed over."""

    def __init__(self, cause: BotError, scores: dict[int, Scored]) -> None:
        super().__init__(str(cause), cause.retry, cause.retry_after)
        self.scores = scores  # by the dialogue's position


def version_of(*settings: object) -> str:
    prompts = [asked(SAMPLE_CHAT, question) for question in (SENSIBLE, SPECIFIC)]
    return f"{VERSION}.{hashlib.sha256(repr((prompts, settings)).encode()).hexdigest()[:8]}"


def chats_in(dialogue: Dialogue) -> list[Chat]:
    """Each of the bot's turns with what came before it, which is what a rater sees."""
    return [dialogue.messages[: at + 1] for at in dialogue.turns]


def gated(ask: Callable[[Chat, str], float | None], chat: Chat) -> Answers:
    """A reply is specific only as far as it is sensible, so after a plain no the second question is not asked."""
    sensible = ask(chat, SENSIBLE)
    specific = ask(chat, SPECIFIC) if sensible else sensible
    return None if sensible is None or specific is None else (round(sensible, 6), round(sensible * specific, 6))


def scored(answers: list[Answers]) -> Scored:
    """A turn's score is its SSA. The detail has the two answers, for each turn that has a score."""
    given = [pair for pair in answers if pair]
    detail = {"answers": given, "missing": len(answers) - len(given)}
    return Scored(fmean(map(fmean, given)) if given else None, [pair and fmean(pair) for pair in answers], detail)
