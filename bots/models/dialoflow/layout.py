"""A dialogue as DialoFlow reads it: `<speaker> text <eos> <C>` for each message."""

from bots.engine.layouts import Layout
from bots.engine.vocabulary import Vocabulary
from evaluation.records import Chat, storable

# Markers have negative ids, outside the vocabulary, so no text can spell one and no reply can hold one.
CONTEXT = -1
SPEAKERS = {"user": -2, "assistant": -3, "system": -4}
PADDING = SPEAKERS["user"]  # it is never a target, and closes no utterance
FRAME = 3  # the tokens around an utterance's text


class FlowLayout(Layout):
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.end: int = vocabulary.tokenizer.eos_token_id
        self.end_tokens = {self.end}

    def utterances(self, messages: Chat) -> list[list[int]]:
        texts = self._encode([message["content"] for message in messages])
        return [
            [SPEAKERS[message["role"]], *text, self.end, CONTEXT] for message, text in zip(messages, texts, strict=True)
        ]

    def prompt(self, messages: Chat) -> list[int]:
        return [*(id for utterance in self.utterances(messages) for id in utterance), SPEAKERS["assistant"]]

    def target(self, reply: str) -> list[int]:
        return [*self._encode([reply])[0], self.end]

    def output(self, tokens: list[int]) -> str:
        return super().output(tokens).removeprefix(" ")

    def _encode(self, texts: list[str]) -> list[list[int]]:
        # With a space in front, the first word is split as in running text, and as in the backbone's transcript.
        return self.vocabulary.encode_each([f" {self.vocabulary.escape(storable(t))}" if t else "" for t in texts])
