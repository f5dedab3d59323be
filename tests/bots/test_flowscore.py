"""The default scorer, with its real encoder, which the first run downloads."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import safetensors.torch
import torch

from benchmarks.flowscore_speed import plain
from bots.engine.sources import locate
from bots.interface import BotError
from bots.models.dialoflow import load_flow
from bots.scorers import flowscore
from bots.scorers.flowscore import default, encoder, fit
from evaluation.metrics.interface import Dialogue
from tests.bots import tiny_flow
from tests.bots.tiny import assistant, user

CHATS = [
    [
        "Have you got any pets?",
        "Yes, a beagle and two cats.",
        "Does the dog get on with the cats?",
        "Mostly, though he chases them round the garden.",
    ],
    [
        "What are you cooking tonight?",
        "Probably pasta with a mushroom sauce.",
        "Do you put garlic in it?",
        "Three cloves, fried in butter with some thyme.",
    ],
    [
        "I'm flying to Lisbon next week.",
        "Portugal is lovely! Is it a holiday?",
        "Yes, five days. What should I see?",
        "Take the old tram up to the castle.",
    ],
    [
        "My laptop won't start.",
        "Is the battery charged?",
        "It has been plugged in all night.",
        "Try holding the power button for ten seconds.",
    ],
]


def dialogue(texts):
    messages = [(assistant if at % 2 else user)(text) for at, text in enumerate(texts)]
    return Dialogue(messages, list(range(1, len(texts), 2)))


def score(texts):
    return flowscore.load().score([dialogue(texts)])[0]


def test_the_default_loads_once_and_its_module_is_under_ten_megabytes():
    assert flowscore.load() is flowscore.load(None)
    assert default.WEIGHTS.stat().st_size <= 10_000_000


def test_a_real_chat_beats_the_same_chat_with_any_others_replies():
    for real in CHATS:
        swapped = [score([real[0], other[1], real[2], other[3]]).value for other in CHATS if other is not real]
        assert 1 < score(real).value < min(swapped)


def test_the_swapped_turn_scores_worst_and_earlier_turns_are_untouched():
    real, swapped = score(CHATS[0]), score([*CHATS[0][:3], CHATS[3][3]])
    assert swapped.turns[0] == pytest.approx(real.turns[0], abs=1e-5)
    assert swapped.turns[1] > max(real.turns)


@pytest.mark.parametrize("change", [str.lower, str.upper, lambda text: text.rstrip(".?"), lambda text: text + " !!\n"])
def test_case_and_final_punctuation_do_not_count(change):
    assert score([change(text) for text in CHATS[2]]).turns == pytest.approx(score(CHATS[2]).turns, abs=1e-6)


@pytest.mark.parametrize(
    "given",
    [
        Dialogue([assistant("Hello.")], [0]),
        Dialogue([assistant("")], [0]),
        Dialogue([user("Hi"), assistant("One."), assistant("Two.")], [1, 2]),
        dialogue(["Hi", "Hello."]),
        dialogue(["", "", " \n", ""]),
        dialogue(["?", "...", "你好 🙂", "\0\ud83d"]),
    ],
)
def test_short_empty_and_odd_chats_get_finite_scores_and_a_plot(given):
    (result,) = flowscore.load().score([given])
    json.dumps([result.value, result.turns, result.detail], allow_nan=False)
    assert result.value >= 1
    assert len(result.turns) == len(given.turns)
    assert len(result.detail["path"]) - 1 == len(result.detail["predicted"]) == len(given.messages)


def test_echoing_the_user_or_oneself_scores_worse_than_a_real_reply():
    for chat in CHATS:
        for repeated in chat[:3]:
            assert score([*chat[:3], repeated]).turns[1] == pytest.approx(2 ** -math.log(0.5), abs=1e-4)
        assert score(chat).turns[1] < 2 ** -math.log(0.5)


def test_a_turn_late_in_a_long_chat_is_judged_as_in_a_short_one():
    ending = (CHATS[1] + CHATS[2]) * 3 + CHATS[0]
    assert score(CHATS[3] * 20 + ending).turns[-2:] == pytest.approx(score(ending).turns[-2:], abs=1e-5)


def test_an_empty_reply_has_no_influence():
    result = score(["Have you got any pets?", ""])
    assert result.value == pytest.approx(2 ** -math.log(0.5))
    assert result.detail["path"][1] == result.detail["path"][2]


def test_no_dialogues_get_no_scores():
    assert flowscore.load().score([]) == []


def test_typed_control_tokens_stay_text():
    reader = flowscore.load().flow.encoder
    assert not set(reader.tokens(["a [SEP] b [PAD] [CLS] [MASK]"])[0]) & set(reader.tokenizer.all_special_ids)


def test_the_end_of_a_4617_character_message_counts():
    start = "We walked for a long time and talked about all sorts of things. " * 80
    pets, pasta = (score([CHATS[0][0], (start + " ".join(chat))[-4617:]]).value for chat in CHATS[:2])
    assert pets < pasta < math.inf


def test_the_end_of_a_630_message_chat_counts():
    start = (CHATS[1] + CHATS[2]) * 78 + CHATS[3] + CHATS[0][:1]
    real, swapped = score([*start, CHATS[0][1]]), score([*start, "The train leaves at noon."])
    assert (len(real.turns), len(real.detail["path"])) == (315, 631)
    assert real.turns[-1] < swapped.turns[-1]
    assert real.value < swapped.value < math.inf


@pytest.mark.parametrize(("messages", "tokens"), [(4096, 1024), (5, 40)])
def test_a_batch_scores_as_a_plain_loop_does(monkeypatch, messages, tokens):
    monkeypatch.setattr(default, "MESSAGES_AT_ONCE", messages)
    monkeypatch.setattr(encoder, "TOKENS_A_PASS", tokens)
    scorer = flowscore.load()
    dialogues = [dialogue(texts) for texts in [*CHATS, CHATS[0][:2], CHATS[1] * 2, ["Hi", "", "Hi", "Hi"]]]
    for given, result in zip(dialogues, scorer.score(dialogues), strict=True):
        assert result.value == pytest.approx(plain(scorer.flow, given), abs=1e-5)
        assert result.turns == pytest.approx(scorer.score([given])[0].turns, abs=1e-5)


def test_threads_get_the_scores_that_one_thread_does():
    with ThreadPoolExecutor(4) as pool:
        together = [result.value for result in pool.map(score, CHATS * 2)]
    assert together == pytest.approx([score(chat).value for chat in CHATS * 2], abs=1e-6)


def test_the_version_follows_the_weights_and_the_encoder(tmp_path, monkeypatch):
    source = locate(encoder.NAME, encoder.REVISION)
    loaded = flowscore.load().flow.encoder
    monkeypatch.setattr(default, "Encoder", lambda source: loaded)
    changed = {name: value * 2 for name, value in safetensors.torch.load_file(default.WEIGHTS).items()}
    safetensors.torch.save_file(changed, tmp_path / "changed")
    same = default.DefaultFlow(source).version
    assert flowscore.load().version.endswith(same)
    assert default.DefaultFlow(source, tmp_path / "changed").version != same
    assert default.DefaultFlow(replace(source, revision="other")).version != same


def test_a_trained_dialoflow_is_scored_by_the_same_formula(tmp_path):
    folder, _ = tiny_flow.saved(tmp_path)
    given = dialogue(["Tea?", "Yes", "Milk?", ""])
    scorer = flowscore.load(folder)
    (result,) = scorer.score([given])
    ((actual, predicted),) = load_flow(folder).influences([given.messages])
    lengths = torch.stack([actual.norm(dim=-1), predicted.norm(dim=-1)])
    p = (torch.cosine_similarity(actual, predicted) * lengths.amin(0) / lengths.amax(0) + 1) / 2
    assert result.value == pytest.approx(2 ** -float(p[given.turns].log().mean()), abs=1e-5)
    assert len(result.detail["path"]) == 5
    assert scorer.version != flowscore.load().version


def test_a_folder_without_a_model_is_a_bot_error(tmp_path):
    with pytest.raises(BotError):
        flowscore.load(str(tmp_path))


def test_fitting_twice_gives_the_same_bytes_and_a_module_that_predicts_its_chats(tmp_path):
    data = tmp_path / "chats.jsonl"
    data.write_text("\n".join(json.dumps({"messages": dialogue(chat).messages}) for chat in CHATS))
    for name in "ab":
        fit.main(["--data", str(data), "--out", str(tmp_path / name)])
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    flow = default.DefaultFlow(locate(encoder.NAME, encoder.REVISION), tmp_path / "a")
    for actual, predicted in flow.influences([dialogue(chat).messages for chat in CHATS]):
        assert (torch.cosine_similarity(actual, predicted)[1:] > 0).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("{", "not valid JSON"),
        (json.dumps({"messages": [user("a"), assistant("b")]}), "two chats"),
    ],
)
def test_fitting_names_what_is_wrong_with_its_file(tmp_path, text, cause):
    if text:
        (tmp_path / "chats.jsonl").write_text(text)
    with pytest.raises(SystemExit, match=cause):
        fit.main(["--data", str(tmp_path / "chats.jsonl"), "--out", str(tmp_path / "out")])
