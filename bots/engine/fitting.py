"""Shortening a conversation until its prompt fits the model."""

from bisect import bisect_left
from collections.abc import Callable

from bots.interface import BotError
from evaluation.records import Chat


def fit(messages: Chat, prompt: Callable[[Chat], list[int]], room: int) -> tuple[list[int], int]:
    """A prompt of at most `room` tokens, and how many turns were dropped for it.

    The oldest turns go first, and system messages stay. If the last turn alone is too long, its end is kept.
    """
    if len(whole := prompt(messages)) <= room:
        return whole, 0
    turns = [at for at, message in enumerate(messages) if message["role"] != "system"]

    def shortened(dropped: int, letters: int = 0) -> list[int]:
        first = turns[dropped]
        system = [message for message in messages[:first] if message["role"] == "system"]
        opening = {**messages[first], "content": messages[first]["content"][letters:]}
        return prompt([*system, opening, *messages[first + 1 :]])

    if turns:
        dropped = bisect_left(range(len(turns)), True, key=lambda count: len(shortened(count)) <= room)
        if dropped < len(turns):
            return shortened(dropped), dropped
        dropped, length = len(turns) - 1, len(messages[turns[-1]]["content"])
        letters = bisect_left(range(length), True, key=lambda count: len(shortened(dropped, count)) <= room)
        if letters < length:
            return shortened(dropped, letters), dropped
    raise BotError(f"The system prompt leaves no room for the conversation in the {room} tokens that a prompt may use.")
