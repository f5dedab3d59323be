"""Keeping a CPU's memory flat though no two batches have the same shape."""

import ctypes
import os
import sys


def configure() -> None:
    """Call this before torch is imported."""
    # Each step maps its large tensors afresh, and with small pages the faults take as long as the arithmetic.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    bound_kernel_caches()


def bound_kernel_caches() -> None:
    """oneDNN and torch's wrapper of it each keep a kernel for the last 1,024 shapes, which can take gigabytes.

    They read these limits when they are first used.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "64")


def release() -> None:
    """Hand back the gaps in glibc's heap."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
