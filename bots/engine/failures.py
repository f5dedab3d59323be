"""Turning whatever torch and transformers raise into a BotError."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from bots.interface import BotError
from evaluation.records import storable


@contextmanager
def explained(failure: str) -> Iterator[None]:
    try:
        yield
    except BotError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise BotError(f"{failure}: out of memory.", retry=True) from error
        cause = storable(str(error).strip().split("\n")[0][:300]) or type(error).__name__
        raise BotError(f"{failure}: {cause}") from error


def is_out_of_memory(error: Exception) -> bool:
    # The CPU allocator raises a plain RuntimeError.
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in str(error)
