"""Bytes to lines of text."""

import io
import re
from collections.abc import Generator
from contextlib import closing
from typing import BinaryIO

from evaluation.formats import limits
from evaluation.formats.faults import LineError
from evaluation.records import storable

_UNDECODED = re.compile("[\udc80-\udcff]")


def lines(stream: BinaryIO, longest: int, newline: str | None) -> Generator[str, None, None]:
    """Yield the lines of a UTF-8 file, a long one in pieces of `longest`. `newline` is as for `open`."""
    # Escaping bad bytes, to refuse them below, gives their exact line: the decoder itself reads ahead.
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape", newline=newline)
    number = 1
    try:
        while line := text.readline(longest):
            if (not line.isascii() and _UNDECODED.search(line)) or (number == 1 and "\0" in line[:2]):
                raise LineError(number, "this is not UTF-8 text; save the file as UTF-8 (in Excel, as 'CSV UTF-8')")
            yield line
            number += line.endswith(("\n", "\r"))
    finally:
        if not stream.closed:
            text.detach()  # or dropping the wrapper would close the caller's stream


def whole_lines(stream: BinaryIO) -> Generator[str, None, None]:
    """Each line as it can be stored, without its end."""
    with closing(lines(stream, limits.RECORD_CHARACTERS + 1, newline=None)) as pieces:
        for number, piece in enumerate(pieces, 1):
            if len(line := piece.removesuffix("\n")) > limits.RECORD_CHARACTERS:
                raise LineError(number, f"the line is longer than {limits.RECORD_CHARACTERS:,} characters")
            yield storable(line)
