"""Requests share passes, live ones go first, and a fault ends only its own request."""

import threading
import time
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import bots
from bots.engine import limits, scheduler
from tests.bots import tiny
from tests.bots.tiny import assistant, user

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="these bounds are for float32 on a CPU")

CHATS = [[user("Tea?" * count)] for count in range(1, 7)]


def bot(model, **settings):
    return bots.load({"kind": "transformers", "model": model, "max_tokens": 6, **settings})


@pytest.fixture
def endless(tmp_path):
    """Writes one row of "a" up to the limit."""
    return tiny.chain_model(tmp_path, {"\n": {"a": 1}, "a": {"a": 1}})


def in_background(work, *arguments):
    with bots.background():
        return work(*arguments)


def interrupted(model, first, second, after=3):
    """Start `second` during a pass of `first`. Gives both results, and the size of each pass from then on."""
    with ThreadPoolExecutor(2) as pool, tiny.passes(model) as passes:
        later = []

        def arrive(*_):
            if len(passes) == after:
                waiting = len(scheduler._requests)
                later.append(pool.submit(second))
                tiny.wait_for_requests(waiting + 1)

        with tiny.loaded(model).transformer.register_forward_hook(arrive):
            return pool.submit(first).result(), later[0].result(), passes[after:]


@pytest.mark.parametrize("architecture", ["gpt2", "llama", "t5", "bart", "bloom"])
def test_chats_that_run_together_get_the_replies_that_they_would_alone(tmp_path, architecture):
    model = tiny.random_model(tmp_path, architecture, eos_token_id=list(range(100, 130)))
    together = tiny.at_once(bot(model), CHATS)
    for reply, chat in zip(together, CHATS, strict=True):
        tiny.assert_same(reply, bot(model).reply(chat), within=1e-4)


def test_a_late_request_joins_the_running_batch(endless):
    *_, passes = interrupted(endless, lambda: bot(endless).reply(CHATS[0]), lambda: bot(endless).reply(CHATS[0]))
    prompt = len(tiny.loaded(endless).layout.prompt(CHATS[0]))
    assert passes == [1 + prompt, 2, 2, 1, 1, 1]


def test_a_live_reply_has_the_processor_to_itself_and_background_work_then_goes_on(endless):
    slow, live, passes = interrupted(
        endless, lambda: in_background(bot(endless).reply, CHATS[0]), lambda: bot(endless).reply(CHATS[0])
    )
    assert passes == [len(tiny.loaded(endless).layout.prompt(CHATS[0]))] + [1] * (5 + 3)
    assert slow.text == live.text == "aaaaaa"


def test_perplexity_in_the_background_waits_for_a_live_reply(endless):
    chats = [[user("Tea?"), assistant("Yes")]] * 5
    entry = {"kind": "transformers", "model": endless}
    *_, passes = interrupted(
        endless, lambda: in_background(bots.measure_perplexity, entry, chats), lambda: bot(endless).reply(CHATS[0])
    )
    assert [size == 1 for size in passes] == [False, *[True] * 5, False, False]


def test_a_request_is_not_timed_out_for_giving_way_or_for_sharing_its_passes(endless, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(scheduler, "time", type("Clock", (), {"monotonic": staticmethod(lambda: now[0])}))
    with tiny.loaded(endless).transformer.register_forward_pre_hook(lambda *_: now.__setitem__(0, now[0] + 1)):
        slow, *_ = interrupted(
            endless,
            lambda: in_background(bot(endless, timeout=7).reply, CHATS[0]),
            lambda: bot(endless, max_tokens=20).reply(CHATS[0]),
        )
        together = tiny.at_once(bot(endless, timeout=2), CHATS)
    assert [reply.text for reply in (slow, *together)] == ["aaaaaa"] * 7


def test_more_requests_than_a_model_takes_at_once_wait_their_turn(endless, monkeypatch):
    monkeypatch.setitem(limits.REQUESTS_AT_ONCE, "cpu", 2)
    with tiny.passes(endless) as passes:
        replies = tiny.at_once(bot(endless), CHATS)
    assert [reply.text for reply in replies] == ["aaaaaa"] * 6
    assert Counter(passes)[2] == 3 * 5


def test_a_batch_that_runs_out_of_memory_is_split(tmp_path):
    model = tiny.random_model(tmp_path)
    expected = [bot(model).reply(chat) for chat in CHATS]
    refused = []

    def small_memory(_, arguments):
        if arguments[0].shape[1] > 40:
            refused.append(True)
            torch.empty(2**58)

    # In the last layer, so that the pass has stored some keys already.
    with tiny.loaded(model).transformer.model.layers[-1].mlp.register_forward_pre_hook(small_memory):
        replies = tiny.at_once(bot(model), CHATS)
    assert refused
    for reply, alone in zip(replies, expected, strict=True):
        tiny.assert_same(reply, alone)


def test_a_request_that_fails_takes_no_other_with_it(endless):
    (poison,) = tiny.tokenizer().encode("#")
    embedding = tiny.loaded(endless).transformer.get_input_embeddings()
    with embedding.register_forward_hook(lambda _, ids, out: out.masked_fill((ids[0] == poison)[..., None], torch.nan)):
        first, failed, last = tiny.at_once(bot(endless), [CHATS[0], [user("#")], CHATS[1]])
    assert (first.text, last.text) == ("aaaaaa", "aaaaaa")
    assert "not a number" in str(failed)


def test_the_engines_thread_ends_when_there_is_no_work(endless):
    bot(endless).reply(CHATS[0])
    while any(thread.name == "engine" for thread in threading.enumerate()):
        time.sleep(0.01)
    assert bot(endless).reply(CHATS[0]).text == "aaaaaa"


def test_requests_with_no_memory_for_their_keys_wait_for_others_to_end(tmp_path, monkeypatch):
    model = tiny.random_model(tmp_path)
    expected = [bot(model).reply(chat) for chat in CHATS]
    path, given = tiny.loaded(model).fast_path, []
    allocate = path.allocate

    def room_for_two(slots):
        if sum(each() is not None for each in given) == 2:
            torch.empty(2**58)
        given.append(weakref.ref(stored := allocate(slots)))
        return stored

    monkeypatch.setattr(path, "allocate", room_for_two)
    for reply, alone in zip(tiny.at_once(bot(model), CHATS), expected, strict=True):
        tiny.assert_same(reply, alone)


def test_a_panic_in_the_engine_leaves_nobody_waiting(endless):
    def panic(*_):
        raise BaseException

    with (
        tiny.loaded(endless).transformer.register_forward_hook(panic),
        pytest.raises(bots.BotError, match="The engine failed"),
    ):
        bot(endless).reply(CHATS[0])
    assert bot(endless).reply(CHATS[0]).text == "aaaaaa"
