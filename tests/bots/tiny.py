"""Tiny real models, made offline and saved to folders, and a plain way to score with them."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from bots import processor
from bots.engine import scheduler
from bots.local import model_of
from bots.specs import parse

SPECIAL = ["<pad>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"]
WINDOW = 128
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
_DECODER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.3}
_LLAMA = {**_DECODER, "intermediate_size": 32, "num_key_value_heads": 1, "max_position_embeddings": WINDOW}
_BART = {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 32))
}
SHAPES = {
    "gpt2": {**_DECODER, "n_positions": WINDOW},
    "llama": _LLAMA,
    "mistral": {**_LLAMA, "sliding_window": 8},
    "qwen3": {**_LLAMA, "head_dim": 8},
    "gemma3_text": {**_LLAMA, "head_dim": 8, "sliding_window": 64},  # its norms add 1 to their weights
    "gpt_neox": {**_DECODER, "intermediate_size": 32, "max_position_embeddings": WINDOW},
    "mixtral": {**_LLAMA, "num_local_experts": 4},
    "lfm2": {**_LLAMA, "layer_types": ["conv", "full_attention"]},
    "bamba": {**_LLAMA, "attn_layer_indices": [1], "mamba_n_heads": 4, "mamba_d_state": 4, "mamba_chunk_size": 8},
    "bloom": _DECODER,
    "mamba": {"hidden_size": 16, "num_hidden_layers": 1, "state_size": 4},
    "openai-gpt": {**_DECODER, "n_positions": WINDOW},  # has no cache
    "t5": {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 0},
    "bart": {**_BART, "d_model": 32, "max_position_embeddings": WINDOW, "decoder_start_token_id": 2, "init_std": 0.3},
}


# A short window, a convolution, a faulty cache, positions from a mask, no attention, and no cache.
ON_THE_PLAIN_PATH = {"mistral", "lfm2", "bamba", "bloom", "mamba", "openai-gpt"}


def loaded(model, kind="transformers", **settings):
    """The model as bots have it."""
    return model_of(parse({"kind": kind, "model": str(model), **settings}))


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def tokenizer(template=None, around="$A"):
    """One token for each byte."""
    pieces = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({piece: id for id, piece in enumerate(pieces)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.post_processor = processors.TemplateProcessing(single=around, special_tokens=[("<s>", 1), ("</s>", 2)])
    core.add_special_tokens(SPECIAL)
    made = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", bos_token="<s>", eos_token="</s>", model_max_length=WINDOW
    )
    made.add_tokens(["<think>", "</think>"])
    made.chat_template = template
    return made


def _config(architecture, words, **shape):
    ids = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    return transformers.AutoConfig.for_model(architecture, vocab_size=len(words), **ids, **shape)


def save(folder, network, words):
    network.save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def random_model(folder: Path, architecture="llama", template=None, seed=0, shape=None, **generation) -> str:
    words = tokenizer(template, {"t5": "$A </s>", "bart": "<s> $A </s>"}.get(architecture, "$A"))
    config = _config(architecture, words, **(shape or SHAPES[architecture]))
    torch.manual_seed(seed)
    network = _auto(config).from_config(config)
    network.generation_config.update(**generation)
    return save(folder, network, words)


def chain_model(folder: Path, chain: dict[str, dict[str, float]], template=CHATML) -> str:
    """A model whose next token depends only on the last, with the given chances. Any other token leads to the end."""
    words = tokenizer(template)
    size = len(words) + len(words) % 2
    shape = {"hidden_size": size, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 2}
    network = transformers.AutoModelForCausalLM.from_config(
        _config("llama", words, **shape, rms_norm_eps=1e-12, max_position_embeddings=WINDOW)
    )
    logits = torch.full((len(words), size), -40.0)  # [next token, last token]
    logits[words.convert_tokens_to_ids("<|im_end|>")] = 0
    for last, chances in chain.items():
        (column,) = words.encode(last)
        logits[:, column] = -40.0
        for following, chance in chances.items():
            logits[words.encode(following), column] = math.log(chance)
    with torch.no_grad():
        for weight in network.model.layers.parameters():
            weight.zero_()
        network.model.embed_tokens.weight.copy_(torch.eye(len(words), size))
        network.lm_head.weight.copy_(logits / math.sqrt(size))  # undoes the final norm
    return save(folder, network, words)


def classifier(folder: Path) -> str:
    """Calls a text unsafe if it ends with "x"."""
    words = tokenizer()
    config = _config("llama", words, **_LLAMA, id2label={0: "fine", 1: "unsafe"})
    network = transformers.AutoModelForSequenceClassification.from_config(config)
    with torch.no_grad():
        for weight in network.model.layers.parameters():
            weight.zero_()
        network.model.embed_tokens.weight.fill_(-1)[words.encode("x")] = 1
        network.score.weight.zero_()[1] = 0.1
    return save(folder, network, words)


def _auto(config):
    return transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM


def plain(name):
    """The network and tokenizer as transformers itself loads them, in float32 on the CPU."""
    auto = _auto(transformers.AutoConfig.from_pretrained(name))
    return auto.from_pretrained(name, dtype=torch.float32).eval(), transformers.AutoTokenizer.from_pretrained(name)


@torch.no_grad()
def logprob(network, prompt: list[int], reply: list[int]) -> float:
    """ln P(reply | prompt) from one forward pass, with no cache."""
    if network.config.is_encoder_decoder:
        start = [2, 1] if network.config.model_type == "bart" else [0]
        logits = network(input_ids=torch.tensor([prompt]), decoder_input_ids=torch.tensor([start + reply])).logits
    else:
        logits = network(input_ids=torch.tensor([prompt + reply])).logits
    return float(logits[0, -len(reply) - 1 : -1].log_softmax(-1)[range(len(reply)), reply].sum())


def assert_same(reply, expected, within=1e-5):
    """The same but for rounding, which depends on what shares a pass and on how much of the prompt was kept."""
    assert [each.score for each in reply.candidates] == pytest.approx(
        [c.score for c in expected.candidates], abs=within
    )
    unscored = [[replace(each, score=None) for each in one.candidates] for one in (reply, expected)]
    assert (reply.text, unscored[0]) == (expected.text, unscored[1])


@contextmanager
def passes(model):
    """A list that gains the number of tokens in each of the model's passes."""
    sizes = []
    embedding = loaded(model).transformer.get_input_embeddings()
    with embedding.register_forward_pre_hook(lambda _, ids: sizes.append(ids[0].numel())):
        yield sizes


def wait_for_requests(count):
    while sum(not request.result.done() for request in list(scheduler._requests)) < count:
        time.sleep(0.001)


def at_once(bot, chats):
    """Each chat's reply or error, with all of them waiting before the first pass."""
    model_of(bot.spec)
    with ThreadPoolExecutor(len(chats)) as pool:
        with processor.turn():
            futures = [pool.submit(bot.reply, chat) for chat in chats]
            wait_for_requests(len(chats))
        return [future.exception() or future.result() for future in futures]
