"""How well a model-based metric tells real replies from swapped ones, and how well it tracks people.

    python -m benchmarks.flowscore DATA_FOLDER [--metric flowscore] [--model NAME] [--only swap] [--chats 200]

The folder holds self_dialogue/ (Fainberg et al. 2018), dbdc3/ (Higashinaka et al. 2017) and dstc9/ (Gunasekara et
al. 2020). Prints a Markdown table. To choose between models, pass --select: it reads none of the reported chats.
"""

import argparse
import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy import stats

import bots.scorers
from benchmarks.flowscore_data import dialogue, for_selection, read, scored, spread
from benchmarks.table import markdown
from evaluation.metrics import CATALOGUE
from evaluation.metrics.interface import Dialogue, Scorer
from evaluation.records import Conversation

# Recomputed from the scores that Li et al. 2021 published for their 774M-parameter model.
AUTHORS = {
    ("chats", "Pearson"): -0.146,
    ("chats", "Spearman"): -0.140,
    ("bots", "Pearson"): -0.907,
    ("bots", "Spearman"): -0.900,
}
CORRELATIONS = {"Pearson": stats.pearsonr, "Spearman": stats.spearmanr}
RESAMPLES = 1000

Row = tuple[str, str, str]  # what is measured, our figure, the authors'


def rewritten(real: Dialogue, turns: list[int], change: Callable[[str], str]) -> Dialogue:
    messages = [
        {**said, "content": change(said["content"])} if at in turns else said for at, said in enumerate(real.messages)
    ]
    return replace(real, messages=messages)


def variants(real: Dialogue, others: list[Dialogue], chance: random.Random) -> dict[str, Dialogue]:
    def stranger(_: str) -> str:
        other = chance.choice(others)
        return other.messages[chance.choice(other.turns)]["content"]

    return {
        "real": real,
        "every reply swapped": rewritten(real, real.turns, stranger),
        "one reply swapped": rewritten(real, [chance.choice(real.turns)], stranger),
        "replies in lower case": rewritten(real, real.turns, str.lower),
        "final punctuation dropped": rewritten(real, real.turns, lambda text: text.rstrip(".!? ")),
    }


def swap_rows(scorer: Scorer, conversations: list[Conversation], higher_is_better: bool) -> Iterator[Row]:
    reals = [real for real in map(dialogue, conversations) if real.turns]
    chance = random.Random(0)
    families = [variants(real, reals[:at] + reals[at + 1 :], chance) for at, real in enumerate(reals)]
    results = scored(scorer, [variant for family in families for variant in family.values()])
    values = np.array([result.value for result in results], float).reshape(len(reals), -1)  # [chats, variants]
    values = values[np.isfinite(values).all(1)]
    harm = (values - values[:, :1]) * (-1 if higher_is_better else 1)
    changes = dict(list(zip(families[0], harm.T, strict=True))[1:])
    yield f"Self-dialogue, {len(values)} chats: mean score", f"{values[:, 0].mean():.3f}", ""
    for name in ("every reply swapped", "one reply swapped"):
        yield f"Real chat preferred to {name}", f"{(changes[name] > 0).mean():.1%}", ""
    for name, change in changes.items():
        yield f"Mean absolute change, {name}", f"{np.abs(change).mean():.4f}", ""


def dbdc3_rows(scorer: Scorer, conversations: list[Conversation]) -> Iterator[Row]:
    dialogues = [dialogue(conversation) for conversation in conversations]
    chats = []  # each is [turns, 2]: the score, and the share of raters who found the turn sensible
    for conversation, given, result in zip(conversations, dialogues, scored(scorer, dialogues), strict=True):
        pairs = [
            (value, fmean(label.answers["sensible"] for label in labels))
            for at, value in zip(given.turns, result.turns, strict=True)
            if value is not None and (labels := conversation.messages[at].labels)
        ]
        chats.append(np.array(pairs).reshape(-1, 2))
    figure = with_interval(chats, stats.spearmanr)
    yield f"DBDC3, {sum(map(len, chats))} turns of {len(chats)} chats: Spearman", figure, ""


def dstc9_rows(scorer: Scorer, conversations: list[Conversation]) -> Iterator[Row]:
    conversations = [conversation for conversation in conversations if dialogue(conversation).turns]
    dialogues = [dialogue(conversation) for conversation in conversations]
    rows: dict[str, list[tuple[float, float, int]]] = {}  # by bot: each chat's score, rating and bot turns
    for conversation, given, result in zip(conversations, dialogues, scored(scorer, dialogues), strict=True):
        if result.value is not None:
            rating = fmean(label.answers["overall"] for label in conversation.ratings)
            rows.setdefault(given.bot, []).append((result.value, rating, len(given.turns)))
    levels = {"chats": np.concatenate(list(rows.values())), "bots": np.array([np.mean(x, 0) for x in rows.values()])}
    for (level, name), authors in AUTHORS.items():
        figure = with_interval(list(levels[level][:, None, :2]), CORRELATIONS[name])
        yield f"DSTC9, {len(levels[level]):,} {level}: {name}", figure, f"{authors:.3f}"
    for level, table in levels.items():
        figure = with_interval(list(table[:, None, [2, 1]]), stats.pearsonr)
        yield f"DSTC9, {len(table):,} {level}: Pearson of counting the bot's turns", figure, ""


def with_interval(clusters: list[np.ndarray], correlation: Callable) -> str:
    """The correlation of two columns, with a 95% interval from resampling whole clusters of rows."""

    def of(chosen: np.ndarray) -> float:
        return correlation(*np.concatenate([clusters[at] for at in chosen]).T).statistic

    draws = np.random.default_rng(0).integers(len(clusters), size=(RESAMPLES, len(clusters)))
    low, high = np.nanpercentile([of(draw) for draw in draws], [2.5, 97.5])
    return f"{of(np.arange(len(clusters))):.3f} ({low:.2f} to {high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument(
        "--metric", choices=[name for name, info in CATALOGUE.items() if info.takes_model], default="flowscore"
    )
    parser.add_argument("--model", help="in place of the metric's default")
    parser.add_argument("--only", choices=["swap", "dbdc3", "dstc9"], action="append")
    parser.add_argument("--chats", type=int, help="use at most this many chats of each set")
    parser.add_argument("--select", action="store_true", help="validation chats, DBDC3's other half, and no DSTC9")
    options = parser.parse_args()
    parts = options.only or ["swap", "dbdc3", "dstc9"]
    scorer = bots.scorers.load(options.metric, options.model)
    higher_is_better = CATALOGUE[options.metric].better == "higher"

    rows: list[Row] = []
    if "swap" in parts:
        chats = read(options.data / "self_dialogue" / ("valid.jsonl" if options.select else "test.jsonl"))
        rows += swap_rows(scorer, spread(chats, options.chats), higher_is_better)
    if "dbdc3" in parts:
        half = [chat for chat in read(options.data / "dbdc3/rated.jsonl") if for_selection(chat) == options.select]
        rows += dbdc3_rows(scorer, spread(half, options.chats))
    if "dstc9" in parts and not options.select:
        rows += dstc9_rows(scorer, spread(read(options.data / "dstc9/rated.jsonl"), options.chats))
    print(
        f"{options.metric}: {scorer.name}, {scorer.version}. {'Higher' if higher_is_better else 'Lower'} is better.\n"
    )
    print(markdown(["Figure (95% interval)", "Ours", "The authors' FlowScore"], rows))


if __name__ == "__main__":
    main()
