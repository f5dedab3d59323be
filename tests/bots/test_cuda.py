import pytest
import torch

import bots
from bots.engine import weights
from bots.engine.model import LanguageModel
from tests.bots import tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

CHAT = [tiny.user("Tea?")]


@pytest.mark.parametrize("architecture", ["gpt2", "llama", "t5"])
@pytest.mark.parametrize("decoding", ["sample", "beam"])
def test_on_cuda_replies_repeat_and_score_close_to_float32(tmp_path, architecture, decoding):
    model = tiny.random_model(tmp_path, architecture)
    bot = bots.load({"kind": "transformers", "model": model, "max_tokens": 8, "decoding": decoding})
    reply = bot.reply(CHAT, seed=3)
    assert weights.shared(LanguageModel, model).device.type == "cuda"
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
