"""The settings that are tried for each peer, by name. Asking for them installs the peer and converts the model."""

import shutil
import sys
from functools import partial
from pathlib import Path

from safetensors.torch import save_file

from benchmarks.replies.peers import Peers, run
from benchmarks.replies.remote import Remote, Setup
from benchmarks.replies.subject import Subject

# By default, CTranslate2 uses MKL on Intel's processors and oneDNN on others. Only MKL can pack the weights.
LIBRARIES = {"oneDNN": {"CT2_USE_MKL": "0"}, "packed MKL": {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1"}}


def for_generate(subject: Subject, peers: Peers, threads: int, most_samples: int) -> dict[str, Setup]:
    return {"float32": Setup("with_generate:Generate", (subject.name,))}


def for_ctranslate2(subject: Subject, peers: Peers, threads: int, most_samples: int) -> dict[str, Setup]:
    home = peers.ctranslate2()
    folder = peers.converted(f"{subject.key}-ctranslate2", partial(_to_ctranslate2, home, subject))
    with Remote(Setup("with_ctranslate2:Abilities", imports_from=home)) as abilities:
        precisions = abilities.call("precisions")
    return {
        f"{precision}, {library}, {replicas} × {threads // replicas} threads": Setup(
            "with_ctranslate2:CTranslate2", (folder, subject.seq2seq, precision, threads, replicas), home, environment
        )
        for precision in precisions
        for library, environment in LIBRARIES.items()
        for replicas in ((1, 2) if threads % 2 == 0 else (1,))
    }


def for_llama_cpp(precision: str, subject: Subject, peers: Peers, threads: int, most_samples: int) -> dict[str, Setup]:
    home = peers.llama_cpp()
    file = peers.converted(f"{subject.key}-{precision}.gguf", partial(_to_gguf, home, subject, precision))
    setups = {}
    for flash in (True, False):
        cache = "f16" if flash else precision  # flash attention is slower with a bf16 cache
        name = f"{cache} cache, flash attention {'on' if flash else 'off'}"
        arguments = (file, cache, flash, threads, most_samples)
        setups[name] = Setup("with_llama_cpp:LlamaCpp", arguments, home, {"GGML_NO_BACKTRACE": "1"})
    return setups


SETTINGS = {
    "generate": for_generate,
    "ctranslate2": for_ctranslate2,
    "llama.cpp-f16": partial(for_llama_cpp, "f16"),
    "llama.cpp-bf16": partial(for_llama_cpp, "bf16"),  # it rounds the activations to 8 bits of precision too
}


def _to_ctranslate2(home: Path, subject: Subject, target: Path) -> None:
    options = ("--model", subject.folder(), "--quantization", "float32", "--output_dir", target)
    run(sys.executable, "-m", "ctranslate2.converters.transformers", *options, imports_from=home)


def _to_gguf(home: Path, subject: Subject, precision: str, target: Path) -> None:
    """From a copy with only the parameters: the converter refuses the attention masks in GPT-2's own file."""
    copy = target.parent / "copy"
    shutil.copytree(subject.folder(), copy, ignore=shutil.ignore_patterns("*.safetensors*", "*.bin"))
    save_file({name: tensor.data for name, tensor in subject.network.named_parameters()}, copy / "model.safetensors")
    options = (copy, "--outtype", precision, "--outfile", target)
    run(sys.executable, home / "vendor/llama.cpp/convert_hf_to_gguf.py", *options, imports_from=home)
