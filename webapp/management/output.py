"""A command's output file."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from evaluation.records import InputError


def write_whole(path: Path, chunks: Iterable[bytes], mode: int = 0o666) -> None:
    """An earlier file stays as it is until the new one is complete and on disk."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe
            with path.open("wb") as stream:
                stream.writelines(chunks)
        else:
            _replace(path.resolve(), chunks, mode)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _replace(path: Path, chunks: Iterable[bytes], mode: int) -> None:
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    draft.touch(mode, exist_ok=False)
    try:
        with draft.open("wb") as stream:
            stream.writelines(chunks)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
