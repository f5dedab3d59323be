"""A model's generation_config.json lists its end tokens. It may be absent, but must not be lost."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants

import bots
from tests.bots import tiny

COMMIT, FILE = "a" * 40, "generation_config.json"


def ends(model, **settings):
    return tiny.loaded(model, **settings).transformer.generation_config.eos_token_id


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Error-Code", "EntryNotFound" if self.server.status == 404 else "Refused")
        self.end_headers()

    do_GET = do_HEAD


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on loopback that has no files, and a cache that holds one of its models whole."""
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        server.status, server.model = 404, f"lab/{tmp_path.name}"
        server.cache = tmp_path / f"models--lab--{tmp_path.name}"
        server.file = server.cache / "snapshots" / COMMIT / FILE
        tiny.random_model(server.file.parent, eos_token_id=[2, 7])
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_folder_without_the_file_ends_where_its_config_says(tmp_path):
    assert ends(tiny.random_model(tmp_path / "with", eos_token_id=[2, 7])) == [2, 7]
    model = tiny.random_model(tmp_path / "without", eos_token_id=[2, 7])
    (tmp_path / "without" / FILE).unlink()
    assert ends(model) == 2


@pytest.mark.parametrize("content", ['{"eos_token_id": [2,', "[]", None])
def test_a_damaged_file_or_a_broken_link_is_refused(tmp_path, content):
    model, file = tiny.random_model(tmp_path), tmp_path / FILE
    file.unlink()
    file.write_text(content) if content else file.symlink_to("gone")
    with pytest.raises(bots.BotError, match=f"damaged {FILE}"):
        ends(model)


def test_a_failed_download_can_be_retried_and_only_the_hub_s_word_makes_the_file_absent(hub):
    hub.file.unlink()
    hub.status = 403
    with pytest.raises(bots.BotError, match=f"{FILE} could not be downloaded") as caught:
        ends(hub.model, revision=COMMIT)
    assert caught.value.retry
    hub.status = 404
    assert ends(hub.model, revision=COMMIT) == 2
    hub.status = 403
    assert ends(hub.model, revision=COMMIT, precision="bfloat16") == 2


@pytest.mark.parametrize(("has_file", "expected"), [(True, [2, 7]), (False, 2)])
def test_a_cached_model_works_offline(hub, monkeypatch, has_file, expected):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    if not has_file:
        hub.file.unlink()
    assert ends(hub.model, revision=COMMIT) == expected


def test_offline_a_cache_that_lists_the_file_but_lacks_it_is_refused(hub, monkeypatch):
    pytest.importorskip("huggingface_hub._tree_cache", reason="older clients keep no list of a model's files")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    files = {path.name: {"size": path.stat().st_size, "blob_id": "b" * 40} for path in hub.file.parent.iterdir()}
    (hub.cache / "trees").mkdir()
    (hub.cache / "trees" / f"{COMMIT}.json").write_text(json.dumps({"format_version": 1, "files": files}))
    hub.file.unlink()
    with pytest.raises(bots.BotError, match=f"{FILE} could not be downloaded"):
        ends(hub.model, revision=COMMIT)
