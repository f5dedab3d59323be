"""GenericBot, the Meena paper's baseline: often sensible, never specific."""

from bots.interface import Candidate, Reply
from evaluation.records import Chat

QUESTION_MARKS = "?？؟"


class GenericBot:
    def reply(self, messages: Chat, seed: int = 0) -> Reply:
        last = next((message["content"] for message in reversed(messages) if message["role"] == "user"), "")
        text = "I don't know" if any(mark in last for mark in QUESTION_MARKS) else "ok"
        return Reply(text, [Candidate(text)], seed)
