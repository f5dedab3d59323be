"""An object in a fresh process, so that no contender inherits another's heap, threads or libraries."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

_held: Any = None


@dataclass(frozen=True)
class Setup:
    maker: str  # "module:name" in this package, imported only in the new process
    arguments: tuple[Any, ...] = ()
    imports_from: Path | None = None
    environment: dict[str, str] = field(default_factory=dict)


class Remote:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._pool = ProcessPoolExecutor(1, get_context("spawn"))

    def __enter__(self) -> Self:
        try:
            self._run(_make, self._setup)
        except BaseException:
            self._pool.shutdown()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown()

    def call(self, method: str, *arguments: Any) -> Any:
        return self._run(_call, method, arguments)

    def _run(self, work: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self._pool.submit(work, *arguments).result()
        except BrokenExecutor:
            raise RuntimeError("Its process crashed.") from None


def _make(setup: Setup) -> None:
    global _held
    os.environ.update(setup.environment)
    if setup.imports_from:
        sys.path.append(str(setup.imports_from))
    _held = resolve_name(f"{__package__}.{setup.maker}")(*setup.arguments)


def _call(method: str, arguments: tuple[Any, ...]) -> Any:
    return getattr(_held, method)(*arguments)
