"""Running one piece of compiled SQL many times."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BigIntegerField, Expression
from psycopg2.extensions import AsIs

PLAN_SECONDS = 5  # a plan that was made for a small table must not outlive an import

_numbers = itertools.count()


class StandIn(Expression):
    """For the value at that place among a call's arguments."""

    def __init__(self, place: int) -> None:
        super().__init__(BigIntegerField())
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


@dataclass
class _Session:
    names: set[str] = field(default_factory=set)
    planned_at: float = field(default_factory=time.monotonic)


_sessions: WeakKeyDictionary[Any, _Session] = WeakKeyDictionary()  # by the driver's connection


class Statement:
    def __init__(self, sql: str, params: Sequence[Any]) -> None:
        self.sql, self.params, self.name = sql, params, f"turnmark_{next(_numbers)}"

    def run(self, values: Sequence[Any], result: Callable[[Any], Any]) -> Any:
        connection = connections[DEFAULT_DB_ALIAS]
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                self._prepare(connection)
                cursor.execute(f"EXECUTE {self.name}({', '.join(['%s'] * len(values))})", values)
            else:
                adapt = connection.ops.adapt_datetimefield_value
                cursor.execute(self.sql, self._with([adapt(v) if isinstance(v, datetime) else v for v in values]))
            return result(cursor)

    def _with(self, values: Sequence[Any]) -> list[Any]:
        return [values[each.place] if isinstance(each, StandIn) else each for each in self.params]

    def _prepare(self, connection: Any) -> None:
        """PostgreSQL takes longer to plan these statements than to run them."""
        session = _sessions.get(connection.connection) or _sessions.setdefault(connection.connection, _Session())
        if time.monotonic() - session.planned_at > PLAN_SECONDS:
            session.planned_at = time.monotonic()
            _execute(connection, "DISCARD PLANS")
        if self.name not in session.names:
            numbered = [AsIs(f"${place + 1}") for place in range(len(self.params))]
            _execute(connection, f"PREPARE {self.name} AS {self.sql}", self._with(numbered))
            session.names.add(self.name)


def _execute(connection: Any, *statement: Any) -> None:
    with connection.wrap_database_errors, connection.connection.cursor() as cursor:
        cursor.execute(*statement)
