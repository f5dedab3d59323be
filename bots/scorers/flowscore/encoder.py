"""The frozen public encoder, which gives four views of each message.

The first is its sentence embedding, which holds the topic. The others come from its middle layer, which still holds
the form (a question, a yes, a thank-you): the mean of the tokens' states, the first token's and the last token's.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from transformers import AutoModel

from bots import processor
from bots.engine import weights
from bots.engine.sources import Source
from evaluation.records import storable

NAME = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
VIEWS = 4
MIDDLE_LAYER = 3
PIECE = 126  # with its two markers, the length that the encoder was trained on
TOKENS_A_PASS = 1024
FINAL_MARKS = ".!?…。 "

Tokens = tuple[int, ...]


class Encoder:
    def __init__(self, source: Source) -> None:
        # Float32 on a GPU too: in half precision a score would depend on its batch, and on the machine.
        self.network, self.tokenizer = weights.read(source, lambda config: AutoModel)
        self.width: int = self.network.config.hidden_size
        self._tokenizing = threading.Lock()

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """[texts, views, width], each view at unit length, or zeros for an empty text."""
        readers: dict[Tokens, list[int]] = defaultdict(list)  # each distinct piece, and the texts that hold it
        for row, tokens in enumerate(self.tokens(texts)):
            for piece in _pieces(tokens):
                readers[piece].append(row)
        sums = torch.zeros(len(texts), VIEWS, self.width, dtype=torch.float32)
        for batch in _batches(sorted(readers, key=len)):
            for piece, total in zip(batch, self._summed(batch), strict=True):
                for row in readers[piece]:
                    sums[row] += total
        return torch.nn.functional.normalize(sums, dim=-1)

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        # A typed "[SEP]" stays text.
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        with self._tokenizing:  # those options change the tokenizer
            return self.tokenizer([_plain(text) for text in texts], **options)["input_ids"] if texts else []

    def _summed(self, batch: list[Tokens]) -> Tensor:
        """[pieces, views, width], weighted by length so that the pieces of a text add up. The last is the longest."""
        start, end, pad = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id, self.tokenizer.pad_token_id
        rows = [[start, *piece, end] + [pad] * (len(batch[-1]) - len(piece)) for piece in batch]
        ids = torch.tensor(rows, device=self.network.device)  # [pieces, tokens]
        real = ids != pad
        with processor.turn():
            layers = self.network(input_ids=ids, attention_mask=real, output_hidden_states=True).hidden_states
        top, middle = (layers[at] * real[..., None] for at in (-1, MIDDLE_LAYER))  # [pieces, tokens, width]
        lengths = real.sum(1)
        first, last = middle[:, 1], middle[range(len(batch)), lengths - 2]  # inside the two markers
        return torch.stack([top.sum(1), middle.sum(1), first * lengths[:, None], last * lengths[:, None]], 1).cpu()


def _plain(text: str) -> str:
    """People who chat drop capitals and final marks at will, so neither may count."""
    text = re.sub(r"\s+", " ", storable(text)).lower()
    return text.rstrip(FINAL_MARKS) or text


def _pieces(tokens: list[int]) -> Iterator[Tokens]:
    """Of nearly equal lengths, so that a long message does not end in a scrap with no context."""
    count = -(-len(tokens) // PIECE)
    for at in range(count):
        yield tuple(tokens[at * len(tokens) // count : (at + 1) * len(tokens) // count])


def _batches(pieces: list[Tokens]) -> Iterator[list[Tokens]]:
    """The pieces come shortest first, so a batch needs little padding."""
    batch: list[Tokens] = []
    for piece in pieces:
        if (len(batch) + 1) * (len(piece) + 2) > TOKENS_A_PASS:
            yield batch
            batch = []
        batch.append(piece)
    if batch:
        yield batch
