"""How much faster `followup` and `fluency` are than the plain ways of getting the same numbers.

    python -m benchmarks.followup_speed FILE [--dialogues 8] [--model NAME] [--seed 1]

FILE holds conversations, of which a random sample is scored. Prints a Markdown table. The plain ways take one
dialogue at a time, and they too compute logits only from the first scored token on.
"""

import argparse
import copy
import math
import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from benchmarks.table import figure, markdown
from bots.scorers import causal, fluency
from bots.scorers.followup import Followup
from evaluation.formats import read_conversations
from evaluation.metrics.interface import Dialogue, Scorer

Way = Callable[[list[Dialogue]], list[float]]


def sample(path: Path, count: int, seed: int) -> list[Dialogue]:
    with path.open("rb") as stream:
        chats = [conversation.chat() for conversation in read_conversations(stream, path.name)]
    dialogues = []
    for chat in chats:
        messages = [message for message in chat if message["role"] != "system"]
        if turns := [at for at, message in enumerate(messages) if message["role"] == "assistant"]:
            dialogues.append(Dialogue(messages, turns))
    return random.Random(seed).sample(dialogues, min(count, len(dialogues)))


def together(scorer: Scorer, dialogues: list[Dialogue]) -> list[float]:
    return [scored.value for scored in scorer.score(dialogues)]


def in_a_loop(scorer: Scorer, dialogues: list[Dialogue]) -> list[float]:
    return [scorer.score([dialogue])[0].value for dialogue in dialogues]


@torch.inference_mode()
def padded_fluency(model: causal.CausalModel, dialogues: list[Dialogue]) -> list[float]:
    opening = model.head + model.speakers["user"] + model.line(fluency.OPENING) + model.speakers["assistant"]
    values = []
    for dialogue in dialogues:
        lines = [(opening + model.line(dialogue.messages[at]["content"]))[: model.window] for at in dialogue.turns]
        rows = torch.nn.utils.rnn.pad_sequence([torch.tensor(line) for line in lines], True, -100)
        rows = rows.to(model.network.device)
        targets = rows[:, len(opening) :]
        logits = model.network(rows[:, :-1].clamp(min=0), use_cache=False, logits_to_keep=targets.shape[1]).logits
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())
        values.append(min(fluency.CEILING, math.exp(loss)))
    return values


def timed(way: Way, dialogues: list[Dialogue]) -> tuple[float, list[float]]:
    start = time.perf_counter()
    values = way(dialogues)
    return time.perf_counter() - start, values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--dialogues", type=int, default=8)
    parser.add_argument("--model")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    dialogues = sample(options.file, options.dialogues, options.seed)
    model = causal.load(options.model)
    plain = copy.copy(model)
    plain.reads_trees = False
    plain_ways: dict[type, dict[str, Way]] = {
        Followup: {"the dialogue again for each follow-up": partial(in_a_loop, Followup(plain))},
        fluency.Fluency: {
            "a pass for each turn": partial(in_a_loop, fluency.Fluency(plain)),
            "a padded batch for each dialogue": partial(padded_fluency, model),
        },
    }
    rows = []
    for kind, ways in plain_ways.items():
        together(kind(model), dialogues[:1])  # the first pass pages the weights in
        seconds, values = timed(partial(together, kind(model)), dialogues)
        for name, way in ways.items():
            plain_seconds, expected = timed(way, dialogues)
            gap = max(abs(one - other) for one, other in zip(values, expected, strict=True))
            figures = map(figure, (plain_seconds, seconds, plain_seconds / seconds))
            rows.append([f"{kind.__name__.lower()}, against {name}", *figures, f"{gap:.0e}"])
    turns = sum(len(dialogue.turns) for dialogue in dialogues)
    print(f"{len(dialogues)} dialogues, {turns} bot turns, {model.name}, {torch.get_num_threads()} threads\n")
    print(markdown(["Metric", "Plain (s)", "Ours (s)", "Times as fast", "Largest difference"], rows))


if __name__ == "__main__":
    main()
