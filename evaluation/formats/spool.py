"""Holding more records than memory does. Only what this process has just written is ever unpickled."""

import pickle
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Self


class Spool[Record]:
    """Records that wait in a temporary file, to be read back in order."""

    def __enter__(self) -> Self:
        self._file, self._count = tempfile.TemporaryFile(), 0
        return self

    def __exit__(self, *details: object) -> None:
        self._file.close()

    def add(self, record: Record) -> None:
        pickle.dump(record, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[Record]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


def gather[Key, Record](records: Iterable[tuple[Key, Record]]) -> Iterator[tuple[Key, list[Record]]]:
    """Yield each key once, with all its records, in order of first appearance. Keys are compared by their repr."""
    # With no name, SQLite keeps a private file, which it deletes on closing. A caller may resume us on any thread.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.execute("CREATE TABLE records (key TEXT, data BLOB)")
        database.executemany("INSERT INTO records VALUES (?, ?)", ((repr(r[0]), pickle.dumps(r)) for r in records))
        database.execute("CREATE INDEX by_key ON records (key)")
        for (key,) in database.execute("SELECT key FROM records GROUP BY key ORDER BY min(rowid)"):
            found = database.execute("SELECT data FROM records WHERE key = ? ORDER BY rowid", (key,))
            group = [pickle.loads(data) for (data,) in found]
            yield group[0][0], [record for _, record in group]
