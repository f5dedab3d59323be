"""While a model loads in 16 bits, transformers changes torch's default dtype for every thread."""

import pytest
import torch

import bots
from bots import scorers
from bots.engine import prefixes
from evaluation.metrics.interface import Dialogue
from tests.bots import tiny, tiny_flow
from tests.bots.tiny_flow import CHAT


def test_no_score_depends_on_the_default_dtype(tmp_path):
    if torch.cuda.is_available():
        pytest.skip("the default FlowScore needs a network")
    flow, _ = tiny_flow.saved(tmp_path)
    causal = tiny.random_model(tmp_path / "causal")
    metrics = [("flowscore", None), ("flowscore", flow), ("fluency", causal)]
    entries = [{"kind": "dialoflow", "model": flow}, {"kind": "transformers", "model": causal}]

    def figures():
        prefixes.clear()
        return [
            [scorers.load(*metric).score([Dialogue(CHAT, [2, 5], "bot")]) for metric in metrics],
            [(bots.load(entry).reply(CHAT[:2]), bots.measure_perplexity(entry, [CHAT])) for entry in entries],
        ]

    expected = figures()
    torch.set_default_dtype(torch.bfloat16)
    try:
        assert figures() == expected
    finally:
        torch.set_default_dtype(torch.float32)
