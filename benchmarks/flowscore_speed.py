"""The default FlowScore's speed against a plain loop over the same model, and its memory as a campaign grows.

    python -m benchmarks.flowscore_speed DATA_FOLDER [--chats 200] [--sizes 200 2200] [--runs 3]

Scores the DSTC9 chats (Gunasekara et al. 2020) in dstc9/ of that folder. Prints Markdown tables. Needs Linux.
"""

import argparse
import os
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch

from benchmarks.cost import Cost, measure, typical
from benchmarks.flowscore_data import BATCH, dialogue, read, scored, spread
from benchmarks.table import figure, markdown
from bots.scorers import flowscore
from bots.scorers.flowscore.default import DefaultFlow
from bots.scorers.flowscore.encoder import MIDDLE_LAYER, PIECE
from bots.scorers.flowscore.formula import closeness, flow_score
from evaluation.metrics.interface import Dialogue


@torch.inference_mode()
def plain(flow: DefaultFlow, given: Dialogue) -> float:
    """One padded pass for the dialogue's messages. Unlike the scorer, it cuts long ones and plots nothing."""
    tokenizer, network = flow.encoder.tokenizer, flow.encoder.network
    tokens = flow.encoder.tokens([message["content"] for message in given.messages])
    rows = [[tokenizer.cls_token_id, *ids[:PIECE], tokenizer.sep_token_id] for ids in tokens]
    batch = tokenizer.pad({"input_ids": rows}, return_tensors="pt").to(network.device)
    layers, mask = network(**batch, output_hidden_states=True).hidden_states, batch.attention_mask[..., None]
    top, middle = layers[-1] * mask, layers[MIDDLE_LAYER] * mask
    last = torch.stack([states[len(row) - 2] for states, row in zip(middle, rows, strict=True)])
    views = torch.nn.functional.normalize(torch.stack([top.sum(1), middle.sum(1), middle[:, 1], last], 1), dim=-1)
    actual, predicted = flow.module(views.cpu() * torch.tensor([bool(ids) for ids in tokens])[:, None, None])
    return float(flow_score(closeness(actual, predicted)[given.turns]))


def dialogues_of(data: Path, count: int) -> list[Dialogue]:
    return [given for given in map(dialogue, spread(read(data / "dstc9/rated.jsonl"), count)) if given.turns]


def cost_of_scoring(data: Path, count: int) -> Cost:
    scorer, dialogues = flowscore.load(), dialogues_of(data, count)
    return measure(os.getpid(), lambda: deque(scored(scorer, dialogues), maxlen=0))


def speed_table(dialogues: list[Dialogue], runs: int) -> str:
    scorer = flowscore.load()
    scorer.score(dialogues[:2])  # the first pass sets up the kernels
    ways = {
        "A plain loop: one padded pass for each dialogue": lambda: [plain(scorer.flow, one) for one in dialogues],
        "The scorer, one dialogue a call": lambda: [scorer.score([one]) for one in dialogues],
        f"The scorer, {BATCH} dialogues a call": lambda: list(scored(scorer, dialogues)),
    }
    seconds = {way: typical(runs, lambda work=work: measure(os.getpid(), work)).seconds for way, work in ways.items()}
    baseline = next(iter(seconds.values()))
    rows = [(way, figure(taken), figure(baseline / taken)) for way, taken in seconds.items()]
    return markdown([f"{len(dialogues):,} dialogues", "Seconds", "Times as fast"], rows)


def memory_table(data: Path, sizes: list[int]) -> str:
    rows = []
    for size in sizes:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # so that no run inherits another's heap
            cost = fresh.submit(cost_of_scoring, data, size).result()
        rows.append((f"{size:,}", figure(cost.seconds), figure(cost.megabytes)))
    return markdown(["Dialogues", "Seconds", "Peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--chats", type=int, default=200, help="how many dialogues to time")
    parser.add_argument("--sizes", type=int, nargs="*", default=[200, 2200], help="where to measure memory")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(speed_table(dialogues_of(options.data, options.chats), options.runs), end="\n\n", flush=True)
    print(memory_table(options.data, options.sizes))


if __name__ == "__main__":
    main()
