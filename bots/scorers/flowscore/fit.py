"""Rebuild the default scorer's flow module from a file of chats between people.

    python -m bots.scorers.flowscore.fit --data self_dialogue/train.jsonl

The shipped module is fitted to the Self-dialogue corpus (Fainberg et al. 2018, BSD-3-Clause).
"""

import argparse
import random
import sys
from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from rich.progress import track

from bots.engine import residents
from bots.interface import BotError
from bots.scorers.flowscore import encoder
from bots.scorers.flowscore.default import WEIGHTS, embedded
from bots.scorers.flowscore.training import trained
from evaluation.formats import read_conversations
from evaluation.records import Chat, InputError

CHATS = 8000


def read_chats(data: Path, most: int) -> list[Chat]:
    """A fixed sample, since a corpus may be ordered by topic or writer."""
    with data.open("rb") as stream:
        chats = [
            [message for message in conversation.chat() if message["role"] != "system"]
            for conversation in read_conversations(stream, data.name)
        ]
    chats = [chat for chat in chats if len(chat) > 1]
    if len(chats) < 2:
        raise InputError(f"{data.name}: fitting needs at least two chats of two messages or more")
    random.Random(0).shuffle(chats)
    return chats[:most]


def fit(chats: list[Chat], out: Path) -> None:
    vectors = embedded(residents.shared(encoder.Encoder, encoder.NAME, encoder.REVISION), chats)
    module = trained(list(track(vectors, "Encoding", total=len(chats))))
    out.write_bytes(
        safetensors.torch.save({name: value.half().contiguous() for name, value in module.state_dict().items()})
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a conversations file")
    parser.add_argument("--chats", type=int, default=CHATS, help="how many of its chats to use (%(default)s)")
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="where to write (over the package's own module)")
    options = parser.parse_args(arguments)
    if options.chats < 2:
        parser.error("--chats must be at least 2")
    if not options.out.parent.is_dir():
        parser.error(f"there is no folder {options.out.parent}")
    torch.set_num_threads(1)  # the order of a sum, and so its last digits, depends on the number of threads
    try:
        fit(read_chats(options.data, options.chats), options.out)
    except (BotError, InputError, OSError) as error:
        sys.exit(str(error))
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
