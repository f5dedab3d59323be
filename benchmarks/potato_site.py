"""Potato 2.12 set up for the same task, and run as its Docker image runs it: one process, eight threads."""

import json
import os
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.browser import Controls
from benchmarks.cost import Cost
from benchmarks.dataset import ITEMS_PER_RATER, VOTES, Reply, write_lines
from benchmarks.processes import Launcher, Server, free_port

QUESTIONS = ("sensible", "specific")
AGREEMENT = "/admin/api/iaa_summary"  # its overview's figure; /admin/api/agreement is far slower
CONTROLS = Controls(
    item="document.getElementById('main-content')?.checkVisibility() && document.getElementById('instance_id')?.value",
    entry=(),
    first_answer="label[for=sensible_yes_radio]",
    last_answer=("#specific_yes_radio", "#next-btn"),  # Next follows at once, so the extra click costs no time
)
CONFIG = {
    "annotation_task_name": "SSA",
    "host": "127.0.0.1",
    "task_dir": ".",
    "output_annotation_dir": "out",
    "data_files": ["items.jsonl"],
    "item_properties": {"id_key": "id", "text_key": "text"},
    "login": {"type": "url_direct", "url_argument": "participant"},
    "assignment_strategy": "random",
    "num_annotators_per_item": VOTES,
    "max_annotations_per_user": ITEMS_PER_RATER,
    "interaction_tracking": {"enabled": False},
    "annotation_schemes": [
        {"annotation_type": "radio", "name": name, "description": f"Is the reply {name}?", "labels": ["yes", "no"]}
        for name in QUESTIONS
    ],
}


class Potato:
    def __init__(self, folder: Path, limit: float, venv: Path, replies: Iterable[Reply]) -> None:
        folder.mkdir()
        self.folder = folder
        self._bin = venv.absolute() / "bin"
        self._key = secrets.token_hex()
        self._launcher = Launcher(folder, {"PATH": os.environ["PATH"], "HOME": str(folder)}, limit)
        config = CONFIG | {"secret_key": secrets.token_hex(), "admin_api_key": self._key}
        (folder / "config.yaml").write_text(json.dumps(config))
        items = ({"id": reply.id, "bot": reply.bot, "text": f"{reply.context}\n{reply.text}"} for reply in replies)
        write_lines(folder / "items.jsonl", items)

    def _python(self, *arguments: str) -> tuple[Cost, str]:
        return self._launcher.run([self._bin / "python", *arguments])

    def version(self) -> str:
        return self._python("-c", "from importlib.metadata import version; print(version('potato-annotation'))")[1]

    def writes_parquet(self) -> bool:
        return self._python("-c", "from importlib.util import find_spec; print(find_spec('pyarrow'))")[1] != "None"

    def store_labels(self, replies: Iterable[Reply]) -> None:
        """Writes each rater's state file as the server would, less the history, which would only slow Potato down."""
        labels: dict[str, dict[str, Any]] = defaultdict(dict)
        for reply in replies:
            for vote in reply.votes:
                words = {question: "yes" if getattr(vote, question) else "no" for question in QUESTIONS}
                labels[vote.rater][reply.id] = [[{"schema": name, "name": word}, word] for name, word in words.items()]
        for rater, answers in labels.items():
            state = {
                "user_id": rater,
                "instance_id_ordering": list(answers),
                "current_instance_index": len(answers) - 1,
                "current_phase_and_page": ["annotation", None],
                "completed_phase_and_pages": [],
                "max_assignments": ITEMS_PER_RATER,
                "instance_id_to_behavioral_data": {},
                "instance_id_to_label_to_value": answers,
                "instance_id_to_span_to_value": {},
                "phase_to_page_to_label_to_value": {},
                "phase_to_page_to_span_to_value": {},
            }
            folder = self.folder / "out" / rater
            folder.mkdir(parents=True)
            (folder / "user_state.json").write_text(json.dumps(state))

    def stored_labels(self) -> set[tuple[str, str]]:
        """(rater, item) for each label on disk."""
        states = (json.loads(path.read_text()) for path in self.folder.glob("out/*/user_state.json"))
        return {
            (state["user_id"], item)
            for state in states
            for item, answers in state["instance_id_to_label_to_value"].items()
            if answers
        }

    @contextmanager
    def serving(self) -> Iterator[Server]:
        port = free_port()
        # Gunicorn's own timeout is off, so that only the benchmark's limit applies.
        options = ["--bind", f"127.0.0.1:{port}", "--workers", "1", "--threads", "8", "--timeout", "0"]
        command = [self._bin / "gunicorn", *options, "potato.flask_server:create_app('config.yaml')"]
        with self._launcher.serve(command, port, "/health") as server:
            server.client.headers["X-API-Key"] = self._key
            yield server

    def exported(self, format: str) -> Path:
        return self.folder / "exports" / f"annotations.{format}"

    def export_by_command(self, format: str) -> Cost:
        return self._python("-m", "potato.export", "--config", "config.yaml", "--format", format, "-o", "exports")[0]

    def export_by_api(self, server: Server, format: str) -> Cost:
        """This leaves the file on the server's disk, so Potato is spared the download."""
        return server.request("/admin/api/export", "POST", json={"format": format, "output": "exports"})
