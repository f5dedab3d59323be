import pytest
import torch

import bots
from bots.engine import prefixes
from bots.models.dialoflow import load_flow
from tests.bots import tiny, tiny_flow

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

CHAT = [tiny.user("Tea?")]


@pytest.mark.parametrize("architecture", ["gpt2", "llama", "t5"])
@pytest.mark.parametrize("decoding", ["sample", "beam"])
def test_on_cuda_replies_repeat_and_score_close_to_float32(tmp_path, architecture, decoding):
    model = tiny.random_model(tmp_path, architecture)
    bot = bots.load({"kind": "transformers", "model": model, "max_tokens": 8, "decoding": decoding})
    reply = bot.reply(CHAT, seed=3)
    assert tiny.loaded(model).device.type == "cuda"
    prefixes.clear()  # in 16 bits, reading less of the prompt may round differently
    assert reply == bot.reply(CHAT, seed=3)
    network, words = tiny.plain(model)
    for candidate in reply.candidates:
        expected = tiny.logprob(network, words.encode("A: Tea?\nB:"), candidate.tokens) / len(candidate.tokens)
        assert candidate.score == pytest.approx(expected, abs=0.2)


def test_on_cuda_perplexity_is_close_to_float32(tmp_path):
    model = tiny.random_model(tmp_path)
    network, words = tiny.plain(model)
    result = bots.measure_perplexity({"kind": "transformers", "model": model}, [[*CHAT, tiny.assistant("Yes please")]])
    expected = -tiny.logprob(network, words.encode("A: Tea?\nB:"), words.encode(" Yes please\n"))
    assert result.loss == pytest.approx([expected], rel=0.03)


def test_on_cuda_dialoflow_replies_and_influences_are_close_to_the_cpus(tmp_path):
    model, recipe = tiny_flow.saved(tmp_path)
    for candidate in bots.load({"kind": "dialoflow", "model": model, "max_tokens": 8}).reply(CHAT).candidates:
        expected = -tiny_flow.plain_loss(recipe, CHAT, candidate.tokens) / len(candidate.tokens)
        assert candidate.score == pytest.approx(expected, abs=0.01)
    assert load_flow(model).model.device.type == "cuda"
    turns = tiny_flow.plain_turns(recipe, tiny_flow.plain_ids(recipe.tokenizer, tiny_flow.CHAT))
    expected = [torch.stack([turn[side] for turn in turns]) for side in (0, 1)]
    torch.testing.assert_close(list(*load_flow(model).influences([tiny_flow.CHAT])), expected, atol=0.01, rtol=0)


@pytest.mark.parametrize("precision", ["auto", "float16"])
def test_on_cuda_training_in_mixed_precision_learns_and_resumes(tmp_path, capsys, precision):
    train = tiny_flow.trainer(tmp_path)
    train(steps=60, learning_rate=0.01, precision=precision)
    (_, first), *_, (step, last) = train(steps=120, precision=precision).validations
    assert step == 120
    assert [name for name in first if last[name] < 0.6 * first[name]] == ["flow", "influence", "generation"]
    assert "on cuda in " in (errors := capsys.readouterr().err)
    assert "float32" not in errors


CHATS = [[tiny.user("Tea?" * count)] for count in range(1, 7)]


def in_float32(model, **settings):
    return bots.load({"kind": "transformers", "model": model, "max_tokens": 8, "precision": "float32", **settings})


def assert_scores_match_the_cpu(model, replies, within):
    network, _ = tiny.plain(model)
    for chat, reply in zip(CHATS, replies, strict=True):
        prompt = tiny.loaded(model, precision=reply.precision).layout.prompt(chat)
        expected = [tiny.logprob(network, prompt, each.tokens) / len(each.tokens) for each in reply.candidates]
        assert [each.score for each in reply.candidates] == pytest.approx(expected, abs=within)
        assert reply.path == "fast"


@pytest.mark.parametrize("architecture", ["gpt2", "llama", "t5", "bart"])
def test_on_cuda_chats_share_a_batch(tmp_path, architecture):
    model = tiny.random_model(tmp_path, architecture)
    assert_scores_match_the_cpu(model, tiny.at_once(in_float32(model), CHATS), within=0.002)


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
@pytest.mark.parametrize(("precision", "within"), [("float32", 0.002), ("bfloat16", 0.2)])
def test_on_cuda_graphs_replay_the_decoding_step(tmp_path, monkeypatch, architecture, precision, within):
    monkeypatch.setenv("TURNMARK_CUDA_GRAPHS_GB", "0.1")
    model = tiny.random_model(tmp_path, architecture)
    assert_scores_match_the_cpu(model, tiny.at_once(in_float32(model, precision=precision), CHATS), within)
    recorded = [graph for _, graph in tiny.loaded(model, precision=precision).fast_path.graphs._steps.values()]
    assert len(recorded) > 1
    assert all(recorded)


def test_on_cuda_a_batch_that_runs_out_of_memory_is_split(tmp_path):
    model = tiny.random_model(tmp_path)
    refused = []

    def small_memory(_, arguments):
        if arguments[0].shape[1] > 40:
            refused.append(True)
            torch.empty(2**45, device="cuda")

    last = tiny.loaded(model, precision="float32").transformer.model.layers[-1]
    with last.mlp.register_forward_pre_hook(small_memory):
        replies = tiny.at_once(in_float32(model), CHATS)
    assert refused
    assert_scores_match_the_cpu(model, replies, within=0.002)
