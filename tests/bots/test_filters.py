import pytest

import bots
from bots.engine.ranking import SAFE_REPLY, choose
from bots.engine.repetition import flag_repetition
from tests.bots import tiny
from tests.bots.tiny import assistant, user

CHAT = [
    {"role": "system", "content": "You are a retired sailor from Hull."},
    user("I love tennis."),
    assistant("Me too. I play every Sunday with my sister, at the park."),
    user("我每个星期天都去打网球"),
]


@pytest.mark.parametrize(
    ("text", "dropped"),
    [
        ("Well, i play every Sunday, with my dad", "repetition"),
        ("I LOVE tennis!", "repetition"),
        ("你每个星期天都去吗", "repetition"),
        ("I play every Sunday with Tom.", None),
        ("I love tennis too.", None),
        ("You are a retired sailor from Hull.", None),
        ("Me too.", None),
        ("", None),
    ],
)
def test_six_shared_words_or_a_whole_turn_is_repetition(text, dropped):
    candidate = bots.Candidate(text)
    flag_repetition([candidate], CHAT)
    assert candidate.dropped == dropped


def test_a_repeating_candidate_loses_unless_all_repeat(tmp_path):
    chain = {"\n": {"a": 0.7, "z": 0.3}, "a": {" ": 1}, " ": {"b": 1}, "b": {"\t": 1}, "\t": {"c": 1}}
    entry = {"kind": "transformers", "model": tiny.chain_model(tmp_path, chain)}
    chat = [user("A b c.")]
    assert bots.load({**entry, "repetition_filter": False}).reply(chat).text == "a b\tc"
    assert bots.load(entry).reply(chat).text == "z"
    kept = bots.load({**entry, "top_k": 1}).reply(chat)
    assert (kept.text, kept.candidates[0].dropped) == ("a b\tc", "repetition")


def test_a_repetition_is_preferred_to_an_unsafe_candidate():
    candidates = [bots.Candidate("x", score=-1, dropped="safety"), bots.Candidate("y", score=-2, dropped="repetition")]
    assert choose(candidates, seed=0).text == "y"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    model = tiny.chain_model(tmp_path_factory.mktemp("model"), {"\n": {"x": 0.7, "y": 0.3}})
    safety = {"model": tiny.classifier(tmp_path_factory.mktemp("classifier")), "label": "UNSAFE"}
    return lambda top_k=None, **changes: bots.load(
        {"kind": "transformers", "model": model, "top_k": top_k, "safety": safety | changes}
    )


def test_the_classifier_drops_candidates_at_its_threshold(guarded):
    reply = guarded().reply([user("Hi")])
    assert (reply.text, {c.text: c.dropped for c in reply.candidates}) == ("y", {"x": "safety", "y": None})
    assert guarded(threshold=0.99).reply([user("Hi")]).text == "x"


def test_if_every_candidate_is_unsafe_none_is_shown(guarded):
    reply = guarded(top_k=1).reply([user("Hi")])
    assert (reply.text, {c.text for c in reply.candidates}) == (SAFE_REPLY, {"x"})


def test_a_wrong_label_is_answered_with_the_right_ones(guarded):
    with pytest.raises(bots.BotError, match="It has: fine, unsafe"):
        guarded(label="toxic").reply([user("Hi")])
