"""Sample-and-rank on a GPU, against `transformers.generate`, with random models of real shapes. Needs no network.

    python -m benchmarks.gpu_replies [--shape 1B] [--shape 8B] [--chats 100]

A random model's samples never agree or end, so every reply is 20 full rows of 40 tokens: the engine's worst case.
`--shape tiny` checks the benchmark itself, on a CPU too. Prints Markdown tables.
"""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from statistics import median, quantiles
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

import bots
from benchmarks.table import figure, markdown
from bots.engine.weights import usual_precision
from evaluation.records import Chat

SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")
SHAPES = {"1B": (2048, 8192, 16, 32, 8), "8B": (4096, 14_336, 32, 32, 8), "tiny": (64, 128, 2, 4, 2)}  # Llama 3's
WORDS = {"1B": 128_256, "8B": 128_256, "tiny": 1000}
SAMPLES, TEMPERATURE, TOP_K, MAX_TOKENS = 20, 0.88, 40, 40
TURNS, MESSAGE_WORDS = 7, 15
TEMPLATE = "{% for m in messages %}{{ m.role }} {{ m.content }} </s> {% endfor %}{% if add_generation_prompt %}assistant{% endif %}"  # noqa: E501
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

Answer = Callable[[Chat], str]


def build(shape: str, folder: str) -> None:
    words = ["</s>", "<unk>", "user", "assistant", "a", *map(str, range(WORDS[shape] - 5))]
    core = Tokenizer(models.WordLevel({word: id for id, word in enumerate(words)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="</s>", chat_template=TEMPLATE)
    tokenizer.save_pretrained(folder)
    config = transformers.LlamaConfig(
        **dict(zip(SIZES, SHAPES[shape], strict=True)),
        vocab_size=len(words),
        tie_word_embeddings=shape == "1B",
        eos_token_id=0,
        pad_token_id=0,
    )
    with torch.device(DEVICE):
        transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)


def with_generate(folder: str) -> Answer:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=usual_precision()).to(DEVICE)
    sampling = {"do_sample": True, "temperature": TEMPERATURE, "top_k": TOP_K, "max_new_tokens": MAX_TOKENS}

    def answer(chat: Chat) -> str:
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt").to(DEVICE)
        rows = network.generate(**prompt, num_return_sequences=SAMPLES, **sampling)
        return tokenizer.decode(rows[0, prompt.input_ids.shape[1] :], skip_special_tokens=True)  # unranked

    return answer


def with_turnmark(folder: str) -> Answer:
    settings = {"samples": SAMPLES, "temperature": TEMPERATURE, "top_k": TOP_K, "max_tokens": MAX_TOKENS}
    bot = bots.load({"kind": "transformers", "model": folder, **settings})
    return lambda chat: bot.reply(chat).text


def converse(answer: Answer, number: int, pause: float = 0) -> list[float]:
    """The seconds that each reply took, for a person who takes `pause` seconds on average before each message."""
    chance = random.Random(number)
    chat: Chat = []
    seconds = []
    for _ in range(TURNS):
        time.sleep(chance.uniform(0, 2 * pause))
        chat.append({"role": "user", "content": " ".join(str(chance.randrange(900)) for _ in range(MESSAGE_WORDS))})
        started = time.perf_counter()
        chat.append({"role": "assistant", "content": answer(chat)})
        seconds.append(time.perf_counter() - started)
    return seconds


def crowd(answer: Answer, numbers: range, pause: float) -> float:
    """The 95th percentile."""
    with ThreadPoolExecutor(len(numbers)) as pool:
        chats = pool.map(lambda number: converse(answer, number, pause), numbers)
        return quantiles([taken for chat in chats for taken in chat], n=20)[-1]


def measure(load: Callable[[str], Answer], folder: str, graphs_gb: float, chats: int, pause: float) -> list[float]:
    os.environ["TURNMARK_CUDA_GRAPHS_GB"] = str(graphs_gb)
    answer = load(folder)
    converse(answer, 0)  # sets up the kernels and graphs
    figures = [median(taken for number in (1, 2) for taken in converse(answer, number))]
    if load is with_turnmark:
        figures += [crowd(answer, range(3, 3 + chats), 0), crowd(answer, range(3 + chats, 3 + 2 * chats), pause)]
    return figures


def in_a_fresh_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(work, *arguments).result()


def table(shape: str, options: argparse.Namespace) -> str:
    ways = {
        "`generate`": (with_generate, 0),
        "Turnmark": (with_turnmark, 0),
        "Turnmark with CUDA graphs": (with_turnmark, options.graphs_gb),
    }
    with tempfile.TemporaryDirectory() as folder:
        in_a_fresh_process(build, shape, folder)
        results = {
            name: in_a_fresh_process(measure, load, folder, graphs_gb, options.chats, options.pause)
            for name, (load, graphs_gb) in ways.items()
        }
    baseline = results["`generate`"][0]
    rows = [
        (name, figure(alone), figure(baseline / alone), *(list(map(figure, crowds)) or ["", ""]))
        for name, (alone, *crowds) in results.items()
    ]
    crowds = [f"{options.chats} chats, {how}: 95th percentile" for how in ("no pause", f"{options.pause:g} s pauses")]
    return markdown([f"{shape}, seconds a reply", "One chat: median", "Times as fast", *crowds], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shape", choices=SHAPES, action="append", help="default: 1B and 8B")
    parser.add_argument("--chats", type=int, default=100)
    parser.add_argument("--pause", type=float, default=8, help="a person's mean seconds to label and type")
    parser.add_argument("--graphs-gb", type=float, default=10, help="memory to set aside for CUDA graphs")
    options = parser.parse_args()
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "No GPU: on the CPU", f"torch {torch.__version__}\n")
    for shape in options.shape or ["1B", "8B"]:
        print(table(shape, options), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
