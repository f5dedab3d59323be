import math
import subprocess
import sys

import pytest
from nltk.translate.nist_score import corpus_nist

from evaluation.metrics import CATALOGUE, corpus_version, score_corpus
from evaluation.metrics.interface import Dialogue
from evaluation.metrics.words import split
from evaluation.records import InputError

CORPUS = [name for name, info in CATALOGUE.items() if info.scope == "corpus"]


def dialogue(*replies, bot="a", reference=None):
    messages = [{"role": "assistant", "content": "A greeting that is not scored"}]
    for reply in replies:
        messages += [{"role": "user", "content": "Nor are the user's words"}, {"role": "assistant", "content": reply}]
    return Dialogue(messages, list(range(2, len(messages), 2)), bot, reference)


def values(scores):
    return [scored.value for scored in scores.dialogues]


def test_the_catalogue_and_the_baselines_load_no_heavy_library():
    code = (
        "import sys, evaluation.metrics, bots.scorers\n"
        "bots.scorers.load('length'), bots.scorers.load('turns')\n"
        "print(sorted({'numpy', 'nltk', 'sacrebleu', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I DON’T know... 'really', 42!", "i don't know really 42"),
        ("Cafe\u0301 ＣＡＦÉ", "café café"),
        ("Привет, мир", "привет мир"),
        ("नमस्ते दुनिया।", "नमस्ते दुनिया"),
        ("مَرْحَبًا، بك؟", "مَرْحَبًا بك"),
        ("안녕 하세요", "안녕 하세요"),
        ("我喜欢tea。すき", "我 喜 欢 tea す き"),
        ("กินข้าว", "กิ น ข้ า ว"),
        ("ok👍🏽🙂", "ok 👍🏽 🙂"),
        (" ?!\n\0\ud800", ""),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert split(text) == tuple(words.split())


def test_niwf_matches_the_worked_example_over_all_bots_together():
    first = dialogue(*["i do not know"] * 4, "i like tea")
    scores = score_corpus("niwf", [first, dialogue("i like tea", "i do not like tea", "i like oolong", bot="b")])
    assert scores.dialogues[0].turns == pytest.approx([0, 0, 0, 0, 1 / 9])
    assert scores.dialogues[1].turns == pytest.approx([1 / 9, 1 / 9, 1])
    assert values(scores) == pytest.approx([1 / 45, 11 / 27])
    assert scores.bots == {}


def test_niwf_counts_a_word_once_in_a_reply_and_keeps_empty_replies_out_of_the_scale():
    assert score_corpus("niwf", [dialogue("ok", "ok", "ha ha ha", "")]).dialogues[0].turns == [0, 0, 1, 0]


def test_distinct_matches_the_worked_example_and_pools_each_bots_replies():
    dialogues = [dialogue("i like tea", "i like oolong"), dialogue("ok", "ok", bot="b"), dialogue("i do not know")]
    one, two = (score_corpus(metric, dialogues) for metric in ("distinct_1", "distinct_2"))
    assert (one.bots, values(one)) == ({"a": 7 / 10, "b": 1 / 2}, [4 / 6, 1 / 2, 1])
    assert (two.bots, values(two)) == ({"a": 6 / 7}, [3 / 4, None, 1])


def test_entropy_is_in_nats_over_a_bots_four_grams():
    scores = score_corpus("entropy", [dialogue("a b c d e"), dialogue("a b c d"), dialogue("a b", "c d", bot="b")])
    assert scores.bots == pytest.approx({"a": math.log(3) - 2 / 3 * math.log(2), "b": 0})
    assert values(scores) == [None] * 3


def test_bleu_scores_the_last_turn_and_pools_counts_for_a_bot():
    scores = score_corpus(
        "bleu",
        [
            dialogue("not compared", "a b c d x", reference="A b c d e."),
            dialogue("yes", reference="Yes!"),
            dialogue("no reference"),
            dialogue("我喜欢喝茶", bot="b", reference="我喜欢喝茶。"),
            dialogue("nothing to compare with", bot="c", reference=" "),
        ],
    )
    first = 100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25
    assert values(scores) == pytest.approx([first, 100, None, 100, None])
    assert scores.dialogues[0].turns == pytest.approx([None, first])
    assert scores.bots == pytest.approx({"a": 100 * (5 / 6 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25, "b": 100})


def test_a_bots_nist_is_nltks_over_all_its_replies():
    replies, references = ["i like green tea a lot", "i do not"], ["i like black tea a lot", "i do not know"]
    scores = score_corpus("nist", [dialogue(a, reference=b) for a, b in zip(replies, references, strict=True)])
    expected = corpus_nist([[text.split()] for text in references], [text.split() for text in replies])
    assert scores.bots == pytest.approx({"a": expected})


def test_nist_scores_replies_that_are_shorter_than_its_longest_order():
    scores = score_corpus("nist", [dialogue("green tea", reference="green tea")])
    assert (values(scores), scores.bots) == ([1], {"a": 1})  # one bit for each word, and none for the pair


@pytest.mark.parametrize("metric", ["bleu", "nist"])
def test_a_campaign_with_no_reference_is_told_why_it_has_no_score(metric):
    with pytest.raises(InputError, match=f"{metric} .* has a reference reply"):
        score_corpus(metric, [dialogue("hello")])


@pytest.mark.parametrize("metric", CORPUS)
@pytest.mark.parametrize("replies", [[""], ["", "..."], ["ok"], ["ok", "", "ok then"]])
def test_empty_and_tiny_replies_give_finite_numbers_or_none(metric, replies):
    scores = score_corpus(metric, [dialogue(reply, reference="ok") for reply in replies])
    assert len(scores.dialogues) == len(replies)
    numbers = [*values(scores), *scores.bots.values(), *(turn for each in scores.dialogues for turn in each.turns)]
    assert all(number is None or math.isfinite(number) for number in numbers)


@pytest.mark.parametrize("metric", CORPUS)
def test_a_version_covers_the_word_splitter(metric, monkeypatch):
    scorer, version = corpus_version(metric)
    assert scorer == {"bleu": "sacrebleu", "nist": "nltk"}.get(metric, "turnmark")
    monkeypatch.setattr("evaluation.metrics.words.VERSION", "next")
    assert corpus_version(metric)[1] != version


@pytest.mark.parametrize("metric", ["length", "rouge"])
def test_another_metric_is_refused_with_the_choices(metric):
    with pytest.raises(InputError, match="niwf, distinct_1"):
        score_corpus(metric, [dialogue("hello")])
