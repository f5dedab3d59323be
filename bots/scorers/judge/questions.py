"""What a judge is asked, and how its words are read."""

import json
import re

from evaluation.records import Chat

_OPENING = (
    "Read this conversation between a user and a chatbot, then answer a question about the chatbot's last reply. "
    "A reply does not make sense if it is confusing, illogical, off the subject, factually wrong, or contradicts what "
    "the chatbot said before. It is not specific if the same reply would fit dozens of other conversations."
)
SENSIBLE = "Does the last reply make sense? Answer Yes or No."
SPECIFIC = "Is the last reply specific? Answer Yes or No."
SAMPLE_CHAT = [{"role": "user", "content": "I love tennis."}, {"role": "assistant", "content": "Clay or grass?"}]
_SPEAKERS = {"user": "User", "assistant": "Chatbot"}
# The word must stand alone: "No idea" and "Yes or no" are no answers.
_ANSWER = re.compile(r"\W*(?:answer\W+)?(yes|no)[\s*_`\"']*(?:$|[.,!:;(\n–—]|-\s)", re.IGNORECASE)


def asked(chat: Chat, question: str) -> Chat:
    """Each message is quoted on one line, so that it can't pass for another speaker or for the question."""
    lines = [
        f"{_SPEAKERS[message['role']]}: {json.dumps(' '.join(message['content'].split()), ensure_ascii=False)}"
        for message in chat
    ]
    return [{"role": "user", "content": "\n".join([_OPENING, "", *lines, "", question])}]


def answer_in(text: str) -> float | None:
    """1 for yes, 0 for no, and None for anything else."""
    found = _ANSWER.match(text)
    return float(found[1].lower() == "yes") if found else None
