import dataclasses
import json
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import bots
from bots.engine import tree
from tests.bots import tiny
from tests.bots.tiny import assistant, user

CHAT = [assistant("Hi!"), user("I love tennis.")]

on_the_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="these bounds are for float32 on a CPU")


def bot(model, **settings):
    return bots.load({"kind": "transformers", "model": model, "max_tokens": 8, **settings})


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return tiny.random_model(tmp_path_factory.mktemp("llama"), template=tiny.CHATML)


@pytest.fixture(scope="module")
def letters(tmp_path_factory):
    return tiny.chain_model(tmp_path_factory.mktemp("letters"), {"\n": {"a": 0.6, "b": 0.3, "c": 0.1}})


@on_the_cpu
@pytest.mark.parametrize("architecture", tiny.SHAPES)
def test_every_score_matches_a_plain_forward_pass(tmp_path, architecture):
    # With many end tokens, rows finish at different steps.
    model = tiny.random_model(tmp_path, architecture, eos_token_id=list(range(100, 130)))
    network, words = tiny.plain(model)
    prompt = words.encode("B: Hi!\nA: I love tennis.\nB:")
    reply = bot(model, samples=12, temperature=3, top_k=150).reply(CHAT)
    assert reply.path == ("plain" if architecture in tiny.ON_THE_PLAIN_PATH else "fast")
    sampled = reply.candidates
    assert len({len(candidate.tokens) for candidate in sampled}) > 1
    for candidate in sampled + bot(model, decoding="beam").reply(CHAT).candidates:
        expected = tiny.logprob(network, prompt, candidate.tokens) / len(candidate.tokens)
        assert candidate.score == pytest.approx(expected, abs=1e-4)


@on_the_cpu
@pytest.mark.parametrize(("settings", "beams"), [({"decoding": "greedy"}, 1), ({"decoding": "beam", "beams": 3}, 3)])
def test_greedy_and_beam_search_agree_with_transformers(llama, settings, beams):
    network, words = tiny.plain(llama)
    prompt = words.apply_chat_template(CHAT, add_generation_prompt=True, return_tensors="pt")
    expected = network.generate(**prompt, max_new_tokens=8, num_beams=beams, do_sample=False, eos_token_id=[2, 4])
    assert bot(llama, **settings).reply(CHAT).candidates[0].tokens == expected[0, prompt.input_ids.shape[1] :].tolist()


def test_beam_search_finds_the_reply_that_greedy_decoding_misses(tmp_path):
    model = tiny.chain_model(tmp_path, {"\n": {"a": 0.6, "b": 0.4}, "a": {"c": 0.36, "d": 0.32, "e": 0.32}})
    assert bot(model, decoding="greedy").reply(CHAT).text == "ac"
    assert bot(model, decoding="beam", beams=3).reply(CHAT).text == "b"


@pytest.mark.parametrize(
    ("settings", "weights"),
    [({"temperature": 1}, [6, 3, 1]), ({"temperature": 0.5}, [36, 9, 1]), ({"temperature": 1, "top_k": 2}, [6, 3, 0])],
)
def test_samples_follow_the_tempered_and_truncated_distribution(letters, settings, weights):
    replies = [bot(letters, samples=128, **settings).reply([user("?")], seed) for seed in range(10)]
    counts = Counter(candidate.text for reply in replies for candidate in reply.candidates)
    assert [counts[text] / 1280 for text in "abc"] == pytest.approx([w / sum(weights) for w in weights], abs=0.04)


@on_the_cpu
def test_scores_are_untempered_and_untruncated_and_count_the_end_token(letters):
    reply = bot(letters, temperature=2, top_k=2).reply(CHAT)
    scores = {candidate.text: candidate.score for candidate in reply.candidates}
    assert scores == pytest.approx({"a": math.log(0.6) / 2, "b": math.log(0.3) / 2}, abs=1e-4)
    assert (reply.text, reply.cut_off, reply.precision, len(reply.candidates)) == ("a", False, "float32", 20)


def test_a_finished_reply_beats_a_likelier_one_that_was_cut_off(tmp_path):
    model = tiny.chain_model(tmp_path, {"\n": {"a": 0.7, "b": 0.3}, "a": {"a": 1}})
    assert bot(model).reply(CHAT).text == "b"
    endless = bot(model, decoding="greedy").reply(CHAT)
    assert (endless.text, endless.cut_off) == ("a" * 8, True)


def test_an_empty_reply_is_a_reply(tmp_path):
    reply = bot(tiny.chain_model(tmp_path, {})).reply(CHAT)
    assert (reply.text, reply.cut_off, reply.candidates[0].tokens) == ("", False, [4])


def test_a_models_own_generation_settings_change_nothing(llama, tmp_path):
    settings = {"do_sample": True, "top_k": 2, "top_p": 0.1, "temperature": 0.1, "repetition_penalty": 5.0}
    opinionated = tiny.random_model(tmp_path, template=tiny.CHATML, **settings)
    tiny.assert_same(bot(opinionated).reply(CHAT), bot(llama).reply(CHAT))


@on_the_cpu
def test_a_seed_gives_the_same_reply_while_other_threads_generate(llama):
    state = torch.get_rng_state()
    seeds = [0, 1, -1, 2**70 + 5]
    alone = [bot(llama).reply(CHAT, seed) for seed in seeds]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda seed: bot(llama).reply(CHAT, seed), seeds * 3))
    for reply, expected in zip(together, alone * 3, strict=True):
        tiny.assert_same(reply, expected)
    assert len({str(reply.candidates) for reply in alone}) == len(seeds)
    assert torch.equal(state, torch.get_rng_state())


@on_the_cpu
def test_sampling_a_few_rows_at_a_time_gives_the_same_candidates(llama, monkeypatch):
    together = bot(llama, stop_early=False).reply(CHAT)
    monkeypatch.setattr(tree, "MOST_ROWS", 3)
    monkeypatch.setattr(tree, "SLOTS_AHEAD", 2)
    tiny.assert_same(bot(llama, stop_early=False).reply(CHAT), together)


def test_a_reply_is_strict_json_even_when_the_model_writes_a_nul(tmp_path):
    reply = bot(tiny.chain_model(tmp_path, {"\n": {"\0": 1}})).reply([user("half \ud83d and \0")])
    assert json.loads(json.dumps(dataclasses.asdict(reply), allow_nan=False))["text"] == "\ufffd"


def test_a_reply_that_overruns_its_timeout_can_be_retried(llama):
    with pytest.raises(bots.BotError, match="no reply within") as caught:
        bot(llama, timeout=0.002, max_tokens=60).reply(CHAT)
    assert caught.value.retry


def test_thinking_is_kept_apart(tmp_path):
    chain = {"\n": {"<think>": 1}, "<think>": {"t": 1}, "t": {"</think>": 1}, "</think>": {"a": 1}}
    model = tiny.chain_model(tmp_path, chain)
    whole, short = bot(model).reply(CHAT), bot(model, max_tokens=2).reply(CHAT)
    assert (whole.text, whole.thinking) == ("a", "t")
    assert (short.text, short.thinking, short.cut_off) == ("", "t", True)


def test_thinking_is_kept_apart_when_the_template_opens_the_thought(tmp_path):
    template = tiny.CHATML.replace("assistant\n", "assistant\n<think>\n")
    model = tiny.chain_model(tmp_path, {"\n": {"t": 1}, "t": {"</think>": 1}, "</think>": {"a": 1}}, template)
    whole, short = bot(model).reply(CHAT), bot(model, max_tokens=1).reply(CHAT)
    assert [(whole.text, whole.thinking), (short.text, short.thinking)] == [("a", "t"), ("", "t")]


def test_without_a_template_a_reply_ends_with_its_line(tmp_path):
    model = tiny.chain_model(tmp_path, {":": {" ": 1}, " ": {"a": 1}, "a": {"\n": 1}, "\n": {"A": 1}}, template=None)
    reply = bot(model).reply(CHAT)
    assert (reply.text, reply.cut_off, len(reply.candidates[0].tokens)) == ("a", False, 3)
