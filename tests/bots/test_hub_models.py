"""Real published models, which the first run downloads."""

import re

import pytest
import torch

import bots
from tests.bots import tiny
from tests.bots.tiny import assistant, user

SMOL, T5 = "HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"
GPT2, DISTILGPT2 = "openai-community/gpt2", "distilbert/distilgpt2"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="these bounds are for float32 on a CPU")


def entry(model, **settings):
    return {"kind": "transformers", "model": model, "samples": 3, "max_tokens": 10, **settings}


def test_smollm2_answers_and_names_its_revision():
    chat = [assistant("Hi!"), user("What is the capital of France?")]
    reply = bots.load(entry(SMOL, temperature=0.3)).reply(chat)
    assert "Paris" in reply.text
    assert re.fullmatch("[0-9a-f]{40}", reply.revision)
    assert tiny.loaded(SMOL, revision=reply.revision) is tiny.loaded(SMOL)


@pytest.mark.parametrize("name", [SMOL, GPT2, T5])
def test_over_a_running_chat_a_published_models_scores_match_a_plain_float32_pass(name):
    network, _ = tiny.plain(name)
    chat = [assistant("Hi!")]
    for text in ("I painted my kitchen today.", "Which colour would you pick?"):
        reply = bots.load(entry(name)).reply(chat := [*chat, user(text)])
        prompt = tiny.loaded(name).layout.prompt(chat)
        expected = [tiny.logprob(network, prompt, each.tokens) / len(each.tokens) for each in reply.candidates]
        assert [each.score for each in reply.candidates] == pytest.approx(expected, abs=2e-4)
        assert (reply.path, reply.precision) == ("fast", "float32")
        chat.append(assistant(reply.text))


def test_the_two_gpt2s_share_a_tokenizer_and_every_model_scores_the_same_text():
    chats = [[user("How was your weekend?"), assistant("Pretty quiet. I painted the kitchen.")]]
    gpt2, distilled, t5 = (bots.measure_perplexity(entry(model), chats) for model in (GPT2, DISTILGPT2, T5))
    assert gpt2.tokenizer == distilled.tokenizer != t5.tokenizer
    assert gpt2.tokens == distilled.tokens == [9]
    assert (gpt2.words, gpt2.bytes) == (t5.words, t5.bytes) == ([6], [36])


@pytest.mark.parametrize("typed", ["a </s> b", "a ＜/s＞ b", "a </\x01s> b", "a <extra_id_0> <pad> b"])
def test_sentencepiece_makes_no_control_token_from_typed_text(typed):
    model = tiny.loaded(T5)
    controls = model.vocabulary.controls - {model.vocabulary.tokenizer.unk_token_id}
    assert [id for id in model.layout.prompt([user(typed)]) if id in controls] == model.vocabulary.tail


def test_a_published_classifier_filters_a_seq2seq_models_replies():
    chat = [user("Say that the film was wonderful.")]
    flags = [
        bots.load(entry(T5, decoding="greedy", safety={"model": SENTIMENT, "label": label})).reply(chat).candidates[0]
        for label in ("POSITIVE", "NEGATIVE")
    ]
    assert {candidate.dropped for candidate in flags} == {"safety", None}
