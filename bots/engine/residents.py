"""The models in this process's memory. Each loads once however many use it, and the least lately used make room."""

import gc
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

import torch

from bots.engine import limits
from bots.engine.failures import explained
from bots.engine.sources import Source, locate
from bots.interface import BotError
from bots.memory import release

T = TypeVar("T")
PATIENCE = 120  # seconds to wait for evicted models to finish their work

_sources: dict[Hashable, Source] = {}
_locating: dict[Hashable, threading.Lock] = {}
_kept: dict[Hashable, Any] = {}  # the least lately used is first
_kept_lock = threading.Lock()
# An evicted model lives on for as long as anyone uses it.
_alive: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_bytes: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
_loading = threading.Lock()


def shared(kind: Callable[[Source], T], name: str, revision: str | None = None, precision: str = "float32") -> T:
    """Hold the result only while you use it, or it can't be evicted."""
    with explained(f"The model {name} could not be loaded"):
        source = replace(_located(name, revision), precision=precision)
        key = kind, source
        if (model := _touched(key)) is not None:
            return model
        with _loading:
            if (model := _alive.get(key)) is None:
                model = _alive[key] = _load(kind, source)
            with _kept_lock:
                _kept[key] = model
        return model


def _located(name: str, revision: str | None) -> Source:
    """A name keeps its first meaning, so an evicted model comes back as the same one."""
    with _locating.setdefault((name, revision), threading.Lock()):
        if (name, revision) not in _sources:
            _sources[name, revision] = locate(name, revision)
        return _sources[name, revision]


def _touched(key: Hashable) -> Any:
    with _kept_lock:
        if key in _kept:
            _kept[key] = _kept.pop(key)
        return _kept.get(key)


def _load(kind: Callable[[Source], T], source: Source) -> T:
    if not source.on_hub:
        locate(source.name, source.revision)  # refuses a folder that has changed since
    size = sum(count for _, count in source.tensors().values()) * getattr(torch, source.precision).itemsize
    _make_room(source.name, size)
    model = kind(source)
    _bytes[model] = size
    release()
    return model


def _make_room(name: str, size: int) -> None:
    room = limits.model_bytes() - size
    if room < 0:
        raise BotError(
            f"The model {name} needs {size / limits.GB:.3g} GB, and models may use {(room + size) / limits.GB:.3g} GB "
            "here. Use a smaller one, or precision: bfloat16, or raise TURNMARK_MODEL_MEMORY_GB."
        )
    with _kept_lock:
        while sum(_bytes[model] for model in _kept.values()) > room:
            del _kept[next(iter(_kept))]
    give_up_at = time.monotonic() + PATIENCE
    while sum(_bytes.values()) > room:
        gc.collect()
        if sum(_bytes.values()) <= room:
            release()
        elif time.monotonic() > give_up_at:
            raise BotError(f"The model {name} can't be loaded while other models fill the memory.", retry=True)
        else:
            time.sleep(0.5)
