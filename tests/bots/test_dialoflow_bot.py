import shutil
from pathlib import Path

import pytest
import torch

import bots
from bots.engine import prefixes
from tests.bots import tiny, tiny_flow
from tests.bots.tiny import assistant, user
from tests.bots.tiny_flow import CHAT, plain_loss

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="these bounds are for float32 on a CPU")


@pytest.fixture(scope="module", params=["gpt2", "llama"])
def saved(request, tmp_path_factory):
    return tiny_flow.saved(tmp_path_factory.mktemp("flow"), request.param)


def reply(model, chat=CHAT[:2], kind="dialoflow", **settings):
    return bots.load({"kind": kind, "model": str(model), "max_tokens": 6, "samples": 4, **settings}).reply(chat, seed=1)


@pytest.mark.parametrize(("decoding", "chat"), [("sample", CHAT[:5]), ("beam", CHAT[:2]), ("greedy", [])])
def test_cached_decoding_of_a_saved_model_matches_plain_passes_over_the_original(saved, decoding, chat):
    model, recipe = saved
    candidates = reply(model, chat, decoding=decoding).candidates
    expected = [-plain_loss(recipe, chat, candidate.tokens) / len(candidate.tokens) for candidate in candidates]
    assert [candidate.score for candidate in candidates] == pytest.approx(expected, abs=1e-4)


def test_the_history_is_read_once_and_the_influence_predicted_once(saved):
    network = tiny.loaded(saved[0], "dialoflow").network
    prefixes.clear()
    calls = []
    with (
        network.flow.register_forward_hook(lambda *_: calls.append("flow")),
        network.backbone.get_input_embeddings().register_forward_hook(lambda _, ids, __: calls.append(ids[0].shape[1])),
    ):
        reply(saved[0], decoding="greedy")
    assert calls == [len(" Hi! Tea?") + 7, "flow", 1, 1, 1, 1, 1]


def test_a_chat_that_goes_on_from_a_kept_prefix_matches_plain_passes(saved):
    model, recipe = saved
    for chat in (CHAT[:2], CHAT[:5], CHAT[:4]):
        answer = reply(model, chat)
        expected = [-plain_loss(recipe, chat, each.tokens) / len(each.tokens) for each in answer.candidates]
        assert [each.score for each in answer.candidates] == pytest.approx(expected, abs=1e-4)
        assert answer.path == "fast"


def test_a_long_chat_loses_its_oldest_turns(saved):
    answer = reply(saved[0], [user("")] * 100 + [user("Tea?")])
    assert (answer.dropped_turns, answer.precision) == (63, "float32")
    assert reply(saved[0], [user("x" * 1000)]).dropped_turns == 0


def test_perplexity_matches_plain_passes_and_has_the_backbones_tokenizer(saved):
    model, recipe = saved
    result = bots.measure_perplexity({"kind": "dialoflow", "model": model}, [CHAT])
    targets = {at: recipe.tokenizer.encode(f" {CHAT[at]['content']}</s>") for at in (2, 5)}
    assert result.loss == pytest.approx([sum(plain_loss(recipe, CHAT[:at], ids) for at, ids in targets.items())])
    backbone = bots.measure_perplexity({"kind": "transformers", "model": f"{model}/../backbone"}, [CHAT])
    assert (result.tokenizer, result.tokens) == (backbone.tokenizer, backbone.tokens)


def test_a_reply_longer_than_the_window_is_scored_whole(saved):
    result = bots.measure_perplexity({"kind": "dialoflow", "model": saved[0]}, [[user("?"), assistant("ab" * 200)]])
    assert result.loss[0] > result.tokens[0] == 402


def test_the_wrong_kind_for_a_folder_is_named(saved):
    with pytest.raises(bots.BotError, match="is of kind dialoflow, not transformers"):
        reply(saved[0], kind="transformers")
    with pytest.raises(bots.BotError, match="is of kind transformers, not dialoflow"):
        reply(Path(saved[0]).with_name("backbone"))


def test_a_folder_with_other_weights_is_refused(saved, tmp_path):
    folder = shutil.copytree(saved[0], tmp_path / "mixed")
    shutil.copy(Path(tiny.random_model(tmp_path / "other"), "model.safetensors"), folder)
    with pytest.raises(bots.BotError, match="could not be loaded"):
        reply(folder)
