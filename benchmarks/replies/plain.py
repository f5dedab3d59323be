"""A model as transformers runs it in float32: the baseline's network, and the reference for everybody's scores."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM
from transformers.utils import logging


def load(model: str) -> Any:
    logging.disable_progress_bar()
    kind = AutoModelForSeq2SeqLM if AutoConfig.from_pretrained(model).is_encoder_decoder else AutoModelForCausalLM
    return kind.from_pretrained(model, dtype=torch.float32, use_safetensors=True).eval()


@torch.inference_mode()
def score(network: Any, prompt: list[int], tokens: list[int]) -> float:
    """The tokens' mean log-probability, from one pass with no cache."""
    targets = torch.tensor([tokens])
    if network.config.is_encoder_decoder:
        result = network(input_ids=torch.tensor([prompt]), labels=targets, use_cache=False)
    else:
        result = network(input_ids=torch.tensor([prompt + tokens[:-1]]), use_cache=False)
    return result.logits[:, -len(tokens) :].log_softmax(-1).gather(2, targets[..., None]).mean().item()
