"""Loading each model once in a process, however many bots and threads use it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch
from safetensors.torch import load_model
from transformers import AutoConfig, AutoTokenizer

from bots.engine.failures import explained
from bots.engine.sources import WEIGHTS, Source, locate
from bots.importing import transformers_lock
from bots.interface import BotError

T = TypeVar("T")
Network = TypeVar("Network", bound=torch.nn.Module)
DEFAULT_WINDOW = 2048  # for models that state no limit

_made: dict[Hashable, Any] = {}
_making: dict[Hashable, threading.Lock] = {}


def shared(kind: Callable[[Source], T], name: str, revision: str | None = None) -> T:
    with explained(f"The model {name} could not be loaded"):
        source = _once((name, revision), lambda: locate(name, revision))
        return _once((kind, source), lambda: kind(source))


def _once(key: Hashable, make: Callable[[], T]) -> T:
    with _making.setdefault(key, threading.Lock()):
        if key not in _made:
            _made[key] = make()
        return _made[key]


def read(source: Source, auto_class: Callable[[Any], Any], dtype: torch.dtype | None = None) -> tuple[Any, Any]:
    """The network, on CUDA when present, and its tokenizer. `auto_class` picks the loader, given the config."""
    source.config("transformers")
    options = _options(source)
    cuda = torch.cuda.is_available()
    if dtype is None:
        dtype = torch.bfloat16 if cuda and torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    with transformers_lock:
        config = AutoConfig.from_pretrained(source.name, **options)
        tokenizer = AutoTokenizer.from_pretrained(source.name, **options)
        network, report = auto_class(config).from_pretrained(
            source.name, dtype=dtype, use_safetensors=True, output_loading_info=True, **options
        )
    # transformers makes up what is missing, and the result would be evaluated as if it were the model.
    if report["missing_keys"]:
        example = min(report["missing_keys"])
        raise BotError(f"The model {source.name} is not made for this task: it lacks weights such as {example}.")
    _check_tokenizer(source, tokenizer)
    return network.to("cuda" if cuda else "cpu").eval(), tokenizer


def rebuild(source: Source, config: Any, build: Callable[[], Network]) -> tuple[Network, Any]:
    """As `read`, for an architecture of Turnmark's own, which `build` makes. `config` picks the tokenizer."""
    with transformers_lock:
        tokenizer = AutoTokenizer.from_pretrained(source.name, config=config, **_options(source))
        network = build()
    _check_tokenizer(source, tokenizer)
    load_model(network, source.file(WEIGHTS))
    return network.to("cuda" if torch.cuda.is_available() else "cpu").eval(), tokenizer


def _options(source: Source) -> dict[str, Any]:
    return {"revision": source.revision if source.on_hub else None, "trust_remote_code": False}


def _check_tokenizer(source: Source, tokenizer: Any) -> None:
    if not tokenizer.decode(tokenizer.encode("a 1", add_special_tokens=False), skip_special_tokens=True).strip():
        raise BotError(f"The model {source.name} has no tokenizer files.")


def window(config: Any, tokenizer: Any) -> int:
    """How many tokens the model can read at once."""
    config = config if config.is_encoder_decoder else config.get_text_config()
    stated = [getattr(config, name, None) for name in ("max_position_embeddings", "n_positions", "max_seq_len")]
    # Tokenizers with no limit state a huge number.
    limits = [limit for limit in (*stated, tokenizer.model_max_length) if isinstance(limit, int) and 0 < limit < 10**8]
    return limits[0] if limits else DEFAULT_WINDOW
