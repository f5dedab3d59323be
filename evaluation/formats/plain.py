"""A .txt file: a transcript, or else one prompt a line, as ChatEval has them."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import BinaryIO

from evaluation.formats import text, transcript
from evaluation.formats.faults import LineError, in_file
from evaluation.records import Conversation, InputError, Message

_LINES_SEEN = 200
_JSON = re.compile(r'\s*(\[\s*)?\{\s*("|$)|\s*\[\s*$')


def read(stream: BinaryIO, needs_bot: bool) -> Iterator[Conversation]:
    top = top_of(stream)
    if transcript.is_one(top):
        return transcript.read(text.whole_lines(stream))
    _refuse_other_formats(top[0] if top else "")
    return _prompts(stream)


def top_of(stream: BinaryIO) -> list[str]:
    """The first lines that aren't blank, by which a file's layout is known. The stream is left at its start."""
    with closing(text.whole_lines(stream)) as lines:
        top = list(islice((line[:1000] for line in lines if line.strip()), _LINES_SEEN))
    stream.seek(0)
    return top


def is_named(name: str) -> bool:
    return name.lower().endswith(".txt")


def is_one_a_line(stream: BinaryIO, name: str) -> bool:
    with in_file(name):
        return is_named(name) and not transcript.is_one(top_of(stream))


def replies(stream: BinaryIO, count: int) -> list[str]:
    """One for each of so many contexts. A blank line is an empty reply, so it keeps its place."""
    top = top_of(stream)
    _refuse_other_formats(top[0] if top else "")
    found: list[str] = []
    lines = written = first_blank = 0
    for lines, line in enumerate(text.whole_lines(stream), 1):
        if lines <= count:
            found.append(line)
        if line.strip():
            written = lines
        else:
            first_blank = first_blank or lines
    if not written:
        raise InputError("it is empty: there are no replies in it")
    if count not in (lines, written):
        hint = f". A blank line, such as line {first_blank:,}, counts as an empty reply" if first_blank else ""
        raise InputError(f"replies are matched to contexts by line, and it has {lines:,} for {count:,} contexts{hint}")
    return found


def _prompts(stream: BinaryIO) -> Iterator[Conversation]:
    blank = 0
    for number, line in enumerate(text.whole_lines(stream), 1):
        if not line.strip():
            blank = blank or number
        elif blank:  # passing over it would pair every later prompt with the wrong reply
            raise LineError(blank, "a prompt is blank; remove the line, and the same line from each file of replies")
        else:
            yield Conversation([Message("user", line)], line=number)


def _refuse_other_formats(first: str) -> None:
    """Any text would pass for one a line."""
    if _JSON.match(first):
        raise InputError("it looks like JSON; end the file's name with .jsonl")
    if {"context", "reply"} <= {cell.strip(' "') for cell in re.split("[,;\t|]", first.lower())}:
        raise InputError("it looks like a label table; end the file's name with .csv or .tsv")
