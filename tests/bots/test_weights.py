import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import bots
from tests.bots import tiny


def reply(model, **settings):
    entry = {"kind": "transformers", "model": str(model), "max_tokens": 2, **settings}
    return bots.load(entry).reply([tiny.user("Hi")])


def test_threads_that_ask_at_once_share_one_copy_of_the_weights(tmp_path):
    model = tiny.random_model(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        loaded = list(pool.map(tiny.loaded, [model, model + "/"] * 2))
    assert all(one is loaded[0] for one in loaded)


def test_a_folders_revision_depends_on_its_content_and_can_be_pinned(tmp_path):
    revision = reply(tiny.random_model(tmp_path / "a")).revision
    assert reply(shutil.copytree(tmp_path / "a", tmp_path / "copy"), revision=revision).revision == revision
    with pytest.raises(bots.BotError, match="is at revision"):
        reply(tiny.random_model(tmp_path / "b", seed=1), revision=revision)


def test_a_missing_model_fails_plainly_and_works_once_it_is_there(tmp_path):
    with pytest.raises(bots.BotError, match="was not found") as caught:
        reply(tmp_path / "later")
    assert not caught.value.retry
    assert len(reply(tiny.random_model(tmp_path / "later")).candidates) == 20


def test_pickled_weights_are_refused(tmp_path):
    network, _ = tiny.plain(tiny.random_model(tmp_path))
    torch.save(network.state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(bots.BotError, match="no safetensors weights"):
        reply(tmp_path)


def test_a_models_own_code_is_never_run(tmp_path):
    tiny.random_model(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(bots.BotError, match="custom code"):
        reply(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_tokenizer_s_own_code_is_never_run(tmp_path):
    tiny.random_model(tmp_path)
    settings = json.loads((path := tmp_path / "tokenizer_config.json").read_text())
    path.write_text(json.dumps(settings | {"auto_map": {"AutoTokenizer": ["own.Words", "own.Words"]}}))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert len(reply(tmp_path).candidates) == 20
    assert not (tmp_path / "ran").exists()


def test_a_pickle_that_is_listed_as_a_shard_is_not_loaded(tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    tiny.random_model(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save({"lm_head.weight": Marker()}, tmp_path / "part.bin")
    (tmp_path / "model.safetensors.index.json").write_text('{"weight_map": {"lm_head.weight": "part.bin"}}')
    with pytest.raises(bots.BotError, match="could not be loaded"):
        reply(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_no_source_file_unpickles_or_trusts_remote_code_save_one_that_reads_back_its_own_temporary_files():
    risky = re.compile(r"pickle\b|joblib|(?<!safetensors\.)torch\.load|trust_remote_code\W+True|unsafe_load|full_load")
    root = Path(bots.__file__).parent.parent
    sources = [path for package in ("bots", "evaluation", "webapp") for path in (root / package).rglob("*.py")]
    found = {path.relative_to(root).as_posix() for path in sources if risky.search(path.read_text("utf-8"))}
    assert found == {"evaluation/formats/spool.py"}


def test_a_classifier_is_not_given_a_random_head_and_passed_off_as_a_chatbot(tmp_path):
    with pytest.raises(bots.BotError, match="lacks weights"):
        reply(tiny.classifier(tmp_path))


def test_a_model_without_its_tokenizer_is_refused(tmp_path):
    tiny.random_model(tmp_path, "gpt2")
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(bots.BotError, match="tokenizer"):
        reply(tmp_path)


def test_weights_that_are_not_numbers_fail_plainly(tmp_path):
    network, _ = tiny.plain(tiny.random_model(tmp_path / "sound"))
    network.lm_head.weight.data[7] = torch.nan
    tiny.save(tmp_path, network, tiny.tokenizer())
    with pytest.raises(bots.BotError, match="not a number"):
        reply(tmp_path)


def test_running_out_of_memory_can_be_retried(tmp_path):
    model = tiny.loaded(tiny.random_model(tmp_path))
    hook = model.transformer.register_forward_pre_hook(lambda *_: torch.empty(2**58, device=model.device))
    with pytest.raises(bots.BotError, match="out of memory") as caught:
        reply(tmp_path)
    hook.remove()
    assert caught.value.retry
    assert len(reply(tmp_path).candidates) == 20


def test_weights_in_several_files_give_the_same_candidates(tmp_path):
    network, words = tiny.plain(tiny.random_model(tmp_path / "whole"))
    network.save_pretrained(tmp_path / "parts", max_shard_size="40KB")
    words.save_pretrained(tmp_path / "parts")
    assert len(list((tmp_path / "parts").glob("*.safetensors"))) > 1
    assert [c.tokens for c in reply(tmp_path / "parts").candidates] == [
        c.tokens for c in reply(tmp_path / "whole").candidates
    ]
