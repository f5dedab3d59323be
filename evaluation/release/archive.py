"""The zip. Its tables wait in temporary files, so memory does not depend on their size."""

import hashlib
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from io import BytesIO
from typing import IO, Any, Self

from evaluation.records import Conversation
from evaluation.release.card import card
from evaluation.release.croissant import File, croissant
from evaluation.release.datasheet import datasheet
from evaluation.release.facts import Facts, Tally
from evaluation.release.materials import materials
from evaluation.release.tables import Table, bot_row, conversation_row, label_rows


class Archive:
    """Add the conversations, then the documents."""

    def __init__(self, target: IO[bytes]) -> None:
        # The quickest level also never packs so tightly that an import would take the zip for a bomb.
        self._zip = zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._files: list[File] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._zip.close()

    def add_conversations(self, records: Iterable[Conversation], simulated: bool) -> Tally:
        tally = Tally()
        with ExitStack() as stack:
            tables = {
                name: stack.enter_context(self._table(name)) for name in ("conversations", "comparisons", "labels")
            }
            for record in records:
                shared = tally.add(record)
                tables["conversations"].add(conversation_row(record, simulated))
                for name, row in label_rows(record, simulated, shared):
                    tables[name].add(row)
        return tally

    def add_documents(self, facts: Facts, report_page: str) -> None:
        with self._table("bots") as bots:
            for settings in facts.bots:
                bots.add(bot_row(settings, facts.simulated))
        reports = [("report.json", facts.report), ("report.html", report_page)]
        for path, content in (*materials(facts), *reports, ("datasheet.md", datasheet(facts))):
            self._add(path, content)
        # The card and the datasheet have no checksum, since the authors will add to them.
        described = [file for file in self._files if file.path != "datasheet.md"]
        self._add("README.md", card(facts, [file.path for file in self._files]))
        self._add("croissant.json", croissant(facts, described))

    @contextmanager
    def _table(self, name: str) -> Iterator[Table]:
        with tempfile.TemporaryFile() as jsonl, tempfile.TemporaryFile() as parquet:
            with closing(Table(name, jsonl, parquet)) as table:
                yield table
            self._add_stream(f"data/{name}.jsonl", jsonl)
            self._add_stream(f"data/{name}.parquet", parquet)

    def _add(self, path: str, content: Any) -> None:
        text = content if isinstance(content, str) else json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        self._add_stream(path, BytesIO(text.encode()))

    def _add_stream(self, path: str, stream: Any) -> None:
        stream.seek(0)
        digest, size = hashlib.file_digest(stream, "sha256").hexdigest(), stream.seek(0, 2)
        stream.seek(0)
        with self._zip.open(path, "w", force_zip64=size > 2**30) as member:
            shutil.copyfileobj(stream, member)
        self._zip.getinfo(path).external_attr = 0o100644 << 16  # or it unpacks readable by its owner only
        self._files.append(File(path, size, digest))
