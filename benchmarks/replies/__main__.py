"""Sample-and-rank on a CPU: Turnmark beside transformers' generate, CTranslate2 and llama.cpp.

    python -m benchmarks.replies DATA_FOLDER [--all] [--model NAME] [--samples 20] [--only CONTENDER]

Plays the chats in self_dialogue/ of that folder, and prints Markdown tables. Needs Linux. On first use, it installs the
peers in a folder of their own, and builds llama.cpp there, which needs CMake and a C++ compiler.
"""

import argparse
import sys
from pathlib import Path

import torch
from platformdirs import user_cache_path

from benchmarks.replies.chats import Chats
from benchmarks.replies.footprint import footprint
from benchmarks.replies.peers import Peers
from benchmarks.replies.remote import Remote, Setup
from benchmarks.replies.report import Outcome, Report, machine
from benchmarks.replies.settings import SETTINGS
from benchmarks.replies.subject import Subject
from benchmarks.replies.through_site import time_site
from benchmarks.replies.timing import Timed, time_peer, time_turnmark

MODELS = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "google/flan-t5-small",
]
SAMPLES = [1, 5, 20]
CONTENDERS = [*SETTINGS, "turnmark"]
AT_ONCE = 8


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.chats = Chats(options.data, options.split, options.turns)
        self.peers = Peers(options.peers.resolve())
        self.threads = torch.get_num_threads()
        self.most = max(options.samples)
        self.report = Report()

    def introduce(self) -> None:
        print(machine(self.threads), end="\n\n", flush=True)
        if any(name.startswith("llama.cpp") for name in self.options.only):
            with Remote(Setup("with_llama_cpp:Abilities", imports_from=self.peers.llama_cpp())) as abilities:
                print(f"llama.cpp: {abilities.call('system')}", end="\n\n", flush=True)

    def measure(self, subject: Subject) -> None:
        outcomes = {}
        for name in self.options.only:
            print(f"Timing {name} on {subject.title}", file=sys.stderr, flush=True)
            outcomes[name] = self._turnmark(subject) if name == "turnmark" else self._peer(name, subject)
        for samples in self.options.samples:
            found = {name: by_samples[samples] for name, by_samples in outcomes.items()}
            self.report.speed(subject, samples, found, check=samples == self.most)
            if self.options.show:
                _show(found)
        if "turnmark" in outcomes and not self.options.speed_only:
            self.report.memory(subject, self.most, footprint(subject.name, self.most, self.chats.running(self.most, 1)))
            if subject.name == self.options.model[0]:
                self._site(subject)

    def _site(self, subject: Subject) -> None:
        alone = self.options.chats
        loads = [(self.chats.running(self.most, alone), 1), (self.chats.running(self.most, AT_ONCE, alone), AT_ONCE)]
        results = time_site(subject.name, self.most, self.chats.tuning[0], loads)
        for (_, at_once), (seconds, total) in zip(loads, results, strict=True):
            self.report.site(subject, self.most, at_once, seconds, total)

    def _peer(self, name: str, subject: Subject) -> dict[int, Outcome]:
        count = self.options.generate_chats if name == "generate" else self.options.chats
        outcomes: dict[int, Outcome] = {}
        try:
            setups = SETTINGS[name](subject, self.peers, self.threads, self.most)
            outcomes.update(time_peer(name, setups, subject, self.chats, self.options.samples, count))
        except (RuntimeError, ValueError) as error:
            return dict.fromkeys(self.options.samples, " ".join(str(error).split())) | outcomes
        return outcomes

    def _turnmark(self, subject: Subject) -> dict[int, Outcome]:
        outcomes: dict[int, Outcome] = {}
        with Remote(Setup("with_turnmark:Turnmark", (subject.name,))) as turnmark:
            for samples in self.options.samples:
                turnmark.call("configure", samples)
                time_turnmark(turnmark, self.chats.tuning[:1])
                outcomes[samples] = time_turnmark(turnmark, self.chats.running(samples, self.options.chats))
            if not self.options.speed_only:
                self._throughput(turnmark, subject)
        return outcomes

    def _throughput(self, turnmark: Remote, subject: Subject) -> None:
        """Each load has chats that the process has not seen, so that none finds its prompts cached."""
        seen = self.options.chats
        for load, draw, count, threads in (
            ("One chat", self.chats.running, min(2, self.options.chats), 1),
            (f"{AT_ONCE} chats at once", self.chats.running, AT_ONCE, AT_ONCE),
            (f"Static generation, {AT_ONCE} threads", self.chats.static, min(3, self.options.chats) * AT_ONCE, AT_ONCE),
        ):
            turns, seconds = turnmark.call("rush", draw(self.most, count, seen), threads)
            self.report.throughput(subject, self.most, load, turns, seconds)
            seen += count


def _show(outcomes: dict[str, Outcome]) -> None:
    for name, outcome in outcomes.items():
        for turn in outcome.turns if isinstance(outcome, Timed) else []:
            print(f"{name}: {turn.chat[-1]['content']!r} -> {turn.reply.text!r}", file=sys.stderr)


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.replies", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path, metavar="DATA_FOLDER")
    add("--all", action="store_true", help="four models, at 1, 5 and 20 samples, on fewer and shorter chats")
    add("--model", action="append", help=f"repeatable (default: {MODELS[0]})")
    add("--samples", action="append", type=positive, help="repeatable (default: 20)")
    add("--only", action="append", choices=CONTENDERS, help="repeatable")
    add("--split", choices=["test", "valid"], default="test")
    add("--chats", type=positive, help="default: 4, or 2 with --all")
    add("--generate-chats", type=positive, default=1, help="chats for generate, which is slow (default: 1)")
    add("--turns", type=positive, help="the bot's replies in a chat (default: 7, or 5 with --all)")
    add("--speed-only", action="store_true", help="leave out Turnmark's throughput, memory and site")
    add("--show", action="store_true", help="print the replies")
    add("--peers", type=Path, default=user_cache_path("turnmark") / "peers", metavar="FOLDER", help="where they go")
    options = parser.parse_args()
    if not (options.data / "self_dialogue").is_dir():
        parser.error(f"{options.data} has no self_dialogue folder")
    options.model = options.model or (MODELS if options.all else MODELS[:1])
    options.samples = sorted(set(options.samples or (SAMPLES if options.all else SAMPLES[-1:])))
    options.only = [name for name in CONTENDERS if name in (options.only or CONTENDERS)]
    options.chats = options.chats or (2 if options.all else 4)
    options.turns = options.turns or (5 if options.all else 7)
    return options


def main() -> None:
    options = parse_options()
    benchmark = Benchmark(options)
    benchmark.introduce()
    try:
        for model in options.model:
            benchmark.measure(Subject(model))
    finally:  # an interrupted run still shows what it has
        for table in benchmark.report.tables():
            print(f"\n{table}")


if __name__ == "__main__":
    main()
