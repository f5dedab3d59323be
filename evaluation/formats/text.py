"""Bytes to lines of text."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from evaluation.formats.faults import LineError

_UNDECODED = re.compile("[\udc80-\udcff]")


def lines(stream: BinaryIO, longest: int, newline: str | None) -> Iterator[str]:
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
