"""Saying where in a file a fault is. The code that finds one knows its cause; its callers add the place."""

from collections.abc import Iterator
from contextlib import contextmanager

from evaluation.records import InputError, storable


class LineError(InputError):
    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}")


@contextmanager
def in_file(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        joint = "," if isinstance(error, LineError) else ":"
        raise InputError(storable(f"{name}{joint} {error}")) from None


@contextmanager
def unpacking(kind: str) -> Iterator[None]:
    """Libraries for binary formats raise nearly any exception on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"it is damaged, or is not {kind}: {shown(str(error))}") from error


def shown(value: object) -> str:
    """A value as a message quotes it: short, and on one line."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    text = "null" if value is None else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
