"""A released dataset's zip. Only two of its files are read, as streams, and nothing is unpacked to disk."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from evaluation.formats import jsonl, limits
from evaluation.formats.faults import LineError, in_file, shown, unpacking
from evaluation.records import Conversation, InputError
from evaluation.sequential import LOOKS

VERSION = 1
MANIFEST = "campaign.json"
CONVERSATIONS = "data/conversations.jsonl"


def read(stream: BinaryIO, needs_bot: bool) -> Iterator[Conversation]:
    with _member(stream, CONVERSATIONS, limits.ZIP_BYTES) as member:
        for conversation in jsonl.read(member, needs_bot):
            conversation.extra = _given(conversation.extra)
            conversation.stage = stage = conversation.extra.pop("stage", None)
            if stage is not None and (type(stage) is not int or not 0 <= stage <= LOOKS):
                raise LineError(conversation.line, f"'stage' must be from 0 to {LOOKS}, not {shown(stage)}")
            for message in conversation.messages:
                message.extra = _given(message.extra)
            yield conversation


def manifest(stream: BinaryIO) -> dict[str, Any]:
    with _member(stream, MANIFEST, limits.RECORD_CHARACTERS) as member:
        try:
            content = json.load(member)
        except (ValueError, RecursionError):
            raise InputError("this is not valid JSON") from None
        if not isinstance(content, dict) or content.get("release_format") != VERSION:
            raise InputError(f"this version of Turnmark reads only datasets whose release_format is {VERSION}")
        return content


def _given(extra: dict[str, Any]) -> dict[str, Any]:
    """A fixed schema has a null for all that is absent."""
    return {key: value for key, value in extra.items() if value is not None}


@contextmanager
def _member(stream: BinaryIO, path: str, most_bytes: int) -> Iterator[Any]:
    with unpacking("a zip file"), zipfile.ZipFile(_ShortReads(stream)) as archive:
        # Zipping the unpacked folder again puts all of it one level down.
        found = [each for each in archive.infolist() if f"/{each.filename}".replace("\\", "/").endswith(f"/{path}")]
        if len(found) != 1:
            raise InputError(f"a zip must be one released dataset, with one {path}; import other files unzipped")
        if found[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or found[0].flag_bits & 1:
            raise InputError("it has a password or an unusual kind of compression; zip it again without")
        # zipfile stops at the stated size, so that can be trusted. The stated packed size can't.
        most = min(most_bytes, max(limits.SMALL_ZIP_BYTES, limits.ZIP_RATIO * stream.seek(0, io.SEEK_END)))
        if found[0].file_size > most:
            raise InputError(f"{path} unpacks to more than {most:,} bytes, the most for a zip of this size")
        with archive.open(found[0]) as member, in_file(path):
            yield member


class _ShortReads(io.RawIOBase):
    """zipfile reads a zip's whole list of files at once, and makes an object of each."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream

    def read(self, size: int = -1) -> bytes:
        if size > limits.ZIP_DIRECTORY_BYTES:
            raise InputError("it holds too many files to be a released dataset")
        return self.stream.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self.stream.seek(offset, whence)

    def seekable(self) -> bool:
        return True
