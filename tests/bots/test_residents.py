"""More models than fit in memory."""

import gc
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import bots
from bots.engine import limits, residents
from tests.bots import tiny


def reply(model, **settings):
    entry = {"kind": "transformers", "model": model, "max_tokens": 3, "samples": 2, **settings}
    return bots.load(entry).reply([tiny.user("Hi")])


@pytest.fixture
def models(tmp_path, monkeypatch):
    """Three models, and room for two."""
    for name in ("_places", "_alive", "_bytes"):
        monkeypatch.setattr(residents, name, type(getattr(residents, name))())
    monkeypatch.setattr(residents, "_collect_at", 0.0)
    names = [tiny.random_model(tmp_path / str(seed), seed=seed) for seed in range(3)]
    size = tiny.plain(names[0])[0].num_parameters() * tiny.loaded(names[0]).transformer.dtype.itemsize
    monkeypatch.setenv("TURNMARK_MODEL_MEMORY_GB", str(2.5 * size / 1e9))
    return names


def test_the_least_lately_used_model_makes_room_and_comes_back_the_same(models):
    replies = [reply(model) for model in models[:2]]
    first, second = (weakref.ref(tiny.loaded(model)) for model in models[:2])
    reply(models[0])
    reply(models[2])
    assert (first() is not None, second()) == (True, None)
    tiny.assert_same(reply(models[1]), replies[1])


def test_threads_that_want_more_models_than_fit_all_get_their_replies(models):
    with ThreadPoolExecutor(6) as pool:
        revisions = [each.revision for each in pool.map(reply, models * 4)]
    assert revisions == revisions[:3] * 4
    gc.collect()
    assert len(residents._alive) == 2


def test_models_in_use_are_not_loaded_over(models, monkeypatch):
    monkeypatch.setattr(residents, "PATIENCE", 0)
    in_use = [tiny.loaded(model) for model in models[:2]]
    with pytest.raises(bots.BotError, match="other models fill the memory") as caught:
        reply(models[2])
    assert caught.value.retry
    assert [tiny.loaded(model) for model in models[:2]] == in_use


def test_a_folder_that_changed_while_its_model_was_evicted_is_refused(models, tmp_path):
    for model in models:
        reply(model)
    tiny.random_model(tmp_path / "0", seed=9)
    with pytest.raises(bots.BotError, match="is at revision"):
        reply(models[0])


@pytest.mark.parametrize(("setting", "cause"), [("0.00001", "needs .* GB, and models may use"), ("8GB", "a number of")])
def test_a_model_that_cannot_fit_and_a_mistyped_limit_are_named(models, monkeypatch, setting, cause):
    monkeypatch.setenv("TURNMARK_MODEL_MEMORY_GB", setting)
    with pytest.raises(bots.BotError, match=cause) as caught:
        reply(models[1])
    assert not caught.value.retry


def test_background_work_evicts_no_model_that_a_chat_is_using_and_goes_on_after_it(models, monkeypatch):
    def in_background():
        with bots.background():
            return reply(models[2])

    monkeypatch.setattr(residents, "PATIENCE", 0)
    chatting = [weakref.ref(tiny.loaded(model)) for model in models[:2]]
    with ThreadPoolExecutor(1) as pool:
        static = pool.submit(in_background)
        time.sleep(1)
        assert (static.done(), all(model() for model in chatting)) == (False, True)
        monkeypatch.setattr(residents, "LIVE_SECONDS", 0)
        monkeypatch.setattr(residents, "PATIENCE", 60)
        tiny.loaded(models[0])
        assert len(static.result().candidates) == 2
    assert [model() is not None for model in chatting] == [False, True]


def test_an_error_that_is_kept_does_not_keep_its_model(models, monkeypatch):
    with pytest.raises(bots.BotError, match="no reply within") as kept:
        reply(models[0], timeout=1e-9)
    monkeypatch.setattr(residents, "PATIENCE", 3)
    held = tiny.loaded(models[1])
    assert reply(models[2]).revision != held.revision
    assert kept.value.retry


def test_a_bot_and_a_safety_model_that_do_not_fit_together_are_refused_at_once(models, monkeypatch, tmp_path):
    monkeypatch.setenv("TURNMARK_MODEL_MEMORY_GB", str(limits.model_bytes() / 2 / 1e9))
    with pytest.raises(bots.BotError, match="with the bot, needs") as caught:
        reply(models[0], safety={"model": tiny.classifier(tmp_path / "safety"), "label": "unsafe"})
    assert not caught.value.retry


def test_threads_that_wait_for_room_do_not_each_collect_garbage(models, monkeypatch):
    collections = []
    monkeypatch.setattr(residents, "PATIENCE", 0)
    monkeypatch.setattr(residents, "release", lambda: (collections.append(True), time.sleep(0.2)))
    in_use = [tiny.loaded(model) for model in models[:2]]
    collections.clear()
    with ThreadPoolExecutor(8) as pool:
        errors = [future.exception() for future in [pool.submit(reply, models[2]) for _ in range(8)]]
    assert (len(collections), len(in_use), all(errors)) == (1, 2, True)
