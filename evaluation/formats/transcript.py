"""Chats as lines of "Speaker: text", like those published with the Meena paper."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from evaluation.formats import limits
from evaluation.formats.faults import LineError, shown
from evaluation.records import Conversation, InputError, Message, Role

# A name of up to three words, which fits a bot's 100 characters. The colon of "8:30" or "https://" follows no name.
_TURN = re.compile(r"[\s\ufeff]*(\w[\w./+-]{0,59}(?: [\w./+()-]{1,19}){0,2}) ?[:\uff1a](?![/\d])[ \t]?(.*)")
_HEADING = re.compile(r"\W{0,80}((?:\w[^:]{0,99} )?(?:conversation|chat|dialog|dialogue) ?#?\d{1,9})\W*", re.IGNORECASE)
_PERSON = re.compile(r"(?:human|user|person|participant|customer|you)[ _]?(\d{0,9})")
_BOT = re.compile(r"assistant|bot|chatbot|ai|gpt|chatgpt|model|system")
_OPENING_LINES = 5


@dataclass
class _Turn:
    line: int
    speaker: str
    lines: list[str]


@dataclass
class _Chat:
    line: int
    heading: str | None = None
    turns: list[_Turn] = field(default_factory=list)
    characters: int = 0


def is_one(top: list[str]) -> bool:
    """From a file's first lines that aren't blank. A colon in a prompt here and there doesn't make one."""
    speakers = _speakers(top)
    return opens_with_a_person(top) or (len(set(speakers)) > 1 and 2 * len(speakers) > len(top))


def opens_with_a_person(top: list[str]) -> bool:
    return any(map(_PERSON.fullmatch, _speakers(top[:_OPENING_LINES])))


def read(lines: Iterable[str]) -> Iterator[Conversation]:
    for chat in _chats(lines):
        if not chat.turns:
            raise LineError(chat.line, f"there is no message under the heading {shown(chat.heading)}")
        yield _conversation(chat)


def _speakers(lines: list[str]) -> list[str]:
    return [turn[1].casefold() for line in lines if (turn := _TURN.fullmatch(line))]


def _chats(lines: Iterable[str]) -> Iterator[_Chat]:
    """A chat with a heading runs to the next heading. One without also ends at a blank line."""
    chat, follows_a_turn = None, False
    for number, line in enumerate(lines, 1):
        if not line.strip():
            follows_a_turn = False
            if chat and not chat.heading:
                yield chat
                chat = None
            continue
        if heading := _HEADING.fullmatch(line):
            if chat:
                yield chat
            chat, follows_a_turn = _Chat(number, heading[1]), False
        elif turn := _TURN.fullmatch(line):
            chat, follows_a_turn = chat or _Chat(number), True
            chat.turns.append(_Turn(number, turn[1], [turn[2]]))
        elif chat and follows_a_turn and line[0].isspace():
            chat.turns[-1].lines.append(line)
        else:
            raise LineError(
                number,
                f"{shown(line)} is neither 'Speaker: text' nor a heading such as 'Conversation 1'; "
                "if it continues the line above, indent it",
            )
        chat.characters += len(line)
        if chat.characters > limits.RECORD_CHARACTERS:
            raise LineError(chat.line, f"a conversation is longer than {limits.RECORD_CHARACTERS:,} characters")
    if chat:
        yield chat


def _conversation(chat: _Chat) -> Conversation:
    keys = [turn.speaker.casefold() for turn in chat.turns]
    # In task-oriented corpora "System" is the bot, and so speaks again.
    prompts = int(keys[0] == "system" and keys.count("system") == 1)
    names: dict[str, str] = {}
    for key, turn in zip(keys[prompts:], chat.turns[prompts:], strict=True):
        if key not in names and len(names) == 2:
            both = " and ".join(map(shown, names.values()))
            raise LineError(turn.line, f"{shown(turn.speaker)} is a third speaker, after {both}; a chat has two")
        names.setdefault(key, turn.speaker)
    try:
        user = _user(names)
    except InputError as error:
        raise LineError(chat.line, error) from None
    bot = next((name for key, name in names.items() if key != user), None)
    roles: list[Role] = ["user" if key == user else "assistant" if key in names else "system" for key in keys]
    messages = [Message(role, "\n".join(turn.lines)) for role, turn in zip(roles, chat.turns, strict=True)]
    return Conversation(messages, chat.heading, bot, line=chat.line)


def _user(names: dict[str, str]) -> str:
    """Told by name alone: either side may speak first."""
    people = {key: found[1] for key in names if (found := _PERSON.fullmatch(key))}
    if len(people) == 1:
        return next(iter(people))
    if sorted(people.values()) == ["1", "2"]:  # the Meena paper's chats between two people
        return min(people, key=people.__getitem__)
    others = [key for key in names if not _BOT.fullmatch(key)]
    if len(names) == 2 and len(others) == 1:
        return others[0]
    if len(names) < 2:
        raise InputError("no user speaks in this chat; name that speaker Human, and put no blank line inside a chat")
    first, second = map(shown, names.values())
    raise InputError(f"either of {first} and {second} could be the bot; name the user, and only the user, Human")
