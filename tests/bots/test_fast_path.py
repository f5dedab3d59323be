"""The fast path does less work, and the bot stays the same."""

import logging
import os
import random
import subprocess
import sys
from collections import Counter

import pytest
import torch
from scipy.stats import chisquare
from transformers import PreTrainedConfig

import bots
from bots.engine import graphs, layers, limits, prefixes
from bots.engine.picking import pick
from tests.bots import tiny
from tests.bots.tiny import assistant, user

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="these bounds are for float32 on a CPU")

CHAT = [assistant("Hi!"), user("I love tennis.")]
MANY_ENDS = {"eos_token_id": list(range(100, 130))}  # so that rows finish at different steps
FAST = [name for name in tiny.SHAPES if name not in tiny.ON_THE_PLAIN_PATH]


def bot(model, **settings):
    return bots.load({"kind": "transformers", "model": model, "max_tokens": 12, **settings})


@pytest.mark.parametrize("architecture", FAST)
def test_over_a_running_chat_the_fast_path_draws_what_the_plain_one_does(tmp_path, monkeypatch, architecture):
    monkeypatch.setitem(limits.TOKENS_A_PASS, "cpu", 7)  # a prompt takes several passes
    model = tiny.random_model(tmp_path, architecture, **MANY_ENDS)
    chat = []
    for seed, text in enumerate(["Tea?", "Why?", ""]):
        fast = bot(model, max_tokens=4).reply(chat := [*chat, user(text)], seed)
        with monkeypatch.context() as plainly:
            plainly.setattr(tiny.loaded(model), "fast_path", None)
            plain = bot(model, max_tokens=4).reply(chat, seed)
        assert (fast.path, plain.path) == ("fast", "plain")
        tiny.assert_same(fast, plain, within=1e-4)
        chat.append(assistant(fast.text[:2]))


@pytest.mark.parametrize("top_k", [None, 300, 11])
def test_tokens_are_drawn_from_the_tempered_distribution_across_blocks(top_k):
    generator = torch.Generator().manual_seed(0)
    logprobs = (0.5 * torch.randn(2, 700, generator=generator)).log_softmax(-1)
    draws = torch.rand(60_000, 2, generator=generator, dtype=torch.float64)
    counts = Counter(pick(logprobs, torch.ones(len(draws), dtype=torch.long), draws, 0.88, top_k).tolist())
    likeliest = logprobs[1].double().topk(top_k or 700)
    assert set(counts) <= set(likeliest.indices.tolist())
    expected = (likeliest.values / 0.88).softmax(0) * len(draws)
    assert chisquare([counts[token] for token in likeliest.indices.tolist()], expected).pvalue > 0.01


@pytest.mark.parametrize("seed", range(8))
def test_stopping_early_never_changes_the_reply(tmp_path, seed):
    chance = random.Random(seed)
    chain = {
        last: dict(zip([*"abx ", "<|im_end|>"], [chance.random() ** 3 + 0.01 for _ in range(5)], strict=True))
        for last in "\nabx "
    }
    model, safety = tiny.chain_model(tmp_path / "bot", chain), tiny.classifier(tmp_path / "safety")
    settings = {"safety": {"model": safety, "label": "unsafe"}, "max_tokens": 8, "temperature": 2}
    stopped = 0
    for draw in range(12):
        early, whole = (bot(model, stop_early=on, **settings).reply([user("a b a")], draw) for on in (True, False))
        assert early.candidates[0].tokens == whole.candidates[0].tokens
        assert not any(candidate.stopped_early for candidate in whole.candidates)
        for candidate in early.candidates:
            assert any(other.tokens[: len(candidate.tokens)] == candidate.tokens for other in whole.candidates)
            stopped += candidate.stopped_early
    assert stopped


def test_a_leader_that_a_filter_drops_stops_nobody(tmp_path):
    chain = {"\n": {"x": 0.9, "a": 0.1}, "a": {"b": 0.5, "c": 0.5}}
    model = tiny.chain_model(tmp_path / "bot", chain)
    safety = {"model": tiny.classifier(tmp_path / "safety"), "label": "unsafe"}
    unfiltered, filtered = (bot(model, samples=32, **extra).reply(CHAT) for extra in ({}, {"safety": safety}))
    assert (unfiltered.text, filtered.text[0], filtered.cut_off) == ("x", "a", False)
    assert {(each.text[0], each.stopped_early) for each in unfiltered.candidates} == {("x", False), ("a", True)}


def test_equal_samples_are_computed_once_and_finished_ones_not_at_all(tmp_path):
    model = tiny.chain_model(tmp_path, {"\n": {"a": 1}, "a": {"b": 0.5, "c": 0.5}, "c": {"d": 1}})
    with tiny.passes(model) as passes:
        bot(model).reply(CHAT)
    assert passes[1:] == [1, 2, 1]


def test_a_chats_next_turn_reads_neither_its_past_nor_the_bots_last_reply(tmp_path):
    model = tiny.chain_model(tmp_path, {"\n": {"a": 1}, "a": {"b": 1}})
    first = bot(model).reply(CHAT)
    bot(model).reply([user("Another chat")])
    with tiny.passes(model) as passes:
        bot(model).reply([*CHAT, assistant(first.text), user("Go on")])
    new = tiny.tokenizer().encode("<|im_end|>\n<|im_start|>user\nGo on<|im_end|>\n<|im_start|>assistant\n")
    assert passes[0] == len(new)


def test_kept_prefixes_stay_within_their_bound_and_live_chats_keep_theirs(tmp_path, monkeypatch):
    model = tiny.random_model(tmp_path)
    room = 100 * tiny.loaded(model).fast_path.slot.nbytes
    monkeypatch.setenv("TURNMARK_PREFIX_CACHE_GB", str(room / 1e9))
    for number in range(10):
        bot(model, samples=1).reply([user(f"{number} is live")])
    with bots.background():
        for number in range(10):
            bot(model, samples=1).reply([user(f"Context {number}")])
    assert room / 2 < sum(prefix.stored.nbytes for prefix in prefixes._kept) <= room
    with tiny.passes(model) as passes:
        bot(model, samples=1).reply([user("9 is live")])
    assert passes[0] == 1


def test_a_model_that_takes_the_plain_path_says_why(tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        assert bot(tiny.random_model(tmp_path, "bloom")).reply(CHAT).path == "plain"
    assert "takes the plain path, which is slower: it " in caplog.text


def test_weights_are_stored_in_16_bits_only_if_that_loses_nothing():
    torch.manual_seed(0)
    network = torch.nn.ModuleList([torch.nn.Linear(64, 48), torch.nn.Linear(64, 48), torch.nn.Linear(64, 48)])
    network[1].weight.data = network[1].weight.bfloat16().float()
    network[2].weight.data = network[1].weight * 2**20  # too large for float16
    network.config = PreTrainedConfig()
    states = torch.randn(1, 5, 64)
    expected = [layer(states) for layer in network]
    layers.swap(network)
    for layer, output in zip(network, expected, strict=True):
        assert (layer(states) - output).norm() < 1e-6 * output.norm()


def test_a_model_works_without_the_packing_operators(tmp_path, monkeypatch):
    expected = bot(tiny.random_model(tmp_path / "packed")).reply(CHAT)
    monkeypatch.setattr(torch.ops, "quantized", None)
    monkeypatch.setattr(torch.ops, "mkldnn", None)
    model = tiny.random_model(tmp_path / "plain")
    tiny.assert_same(bot(model).reply(CHAT), expected)
    assert type(tiny.loaded(model).transformer.lm_head) is torch.nn.Linear


def test_coarser_arithmetic_is_a_bots_own_setting_and_is_recorded(tmp_path):
    model = tiny.random_model(tmp_path)
    coarse, usual = bot(model, precision="bfloat16").reply(CHAT), bot(model).reply(CHAT)
    assert [(reply.precision, reply.path) for reply in (coarse, usual)] == [("bfloat16", "fast"), ("float32", "fast")]
    assert coarse.candidates[0].score != pytest.approx(usual.candidates[0].score, abs=1e-5)


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_the_padded_step_that_cuda_graphs_record_gives_the_same_replies(tmp_path, architecture):
    model = tiny.random_model(tmp_path, architecture, **MANY_ENDS)
    chats = [[user("Tea?" * count)] for count in range(1, 6)]
    expected = [bot(model).reply(chat) for chat in chats]
    path = tiny.loaded(model).fast_path
    path.graphs = graphs.Graphs(path.slot, lanes=3)  # two of the chats get none
    for reply, alone in zip(tiny.at_once(bot(model), chats), expected, strict=True):
        tiny.assert_same(reply, alone, within=1e-4)
    assert max(lanes for lanes, _, _ in path.graphs._steps) == 3
    assert sorted(path.graphs._free) == [0, 1, 2]


def test_a_reply_that_grows_past_a_change_of_position_encoding_is_drawn_as_without_a_cache(tmp_path):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [4.0] * 8, "factor": 4.0}
    shape = {**tiny.SHAPES["llama"], "rope_parameters": rope, "original_max_position_embeddings": 32}
    model = tiny.random_model(tmp_path, "phi3", shape=shape)
    network, _ = tiny.plain(model)
    prompt = tiny.loaded(model).layout.prompt(CHAT)
    reply = bot(model, decoding="greedy").reply(CHAT)
    tokens = reply.candidates[0].tokens
    assert len(prompt) < 32 < len(prompt) + len(tokens) - 2
    steps = [network(torch.tensor([prompt + tokens[:at]])).logits[0, -1].log_softmax(0) for at in range(len(tokens))]
    expected = sum(step[token].item() for step, token in zip(steps, tokens, strict=True))
    assert reply.candidates[0].score == pytest.approx(expected / len(tokens), abs=1e-4)
    assert (reply.path, bot(model, max_tokens=2).reply(CHAT).path) == ("plain", "fast")


def test_memory_stays_flat_over_passes_of_many_sizes():
    script = """
import psutil, torch, transformers
from bots import memory
from bots.engine import layers
network = torch.nn.Sequential(torch.nn.Linear(768, 1024), torch.nn.Linear(1024, 768))
network.config = transformers.PreTrainedConfig()
layers.swap(network)
for sizes in (range(1, 50), range(50, 300)):
    for size in sizes:
        network(torch.ones(size, 768))
    memory.release()
    print(psutil.Process().memory_info().rss // 10**6)
"""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("CACHE_CAPACITY")}
    early, late = map(int, subprocess.check_output([sys.executable, "-c", script], env=environment).split())
    assert late - early < 30
