"""The fast way to run rows: as a tree of tokens, which stores the prompt and whatever else they share only once."""

import weakref
from collections.abc import Iterator, Sequence
from typing import Self

import torch
from torch import Tensor

from bots.engine import prefixes
from bots.engine.attention import Part, Step
from bots.engine.graphs import Graphs
from bots.engine.limits import TOKENS_A_PASS
from bots.engine.model import ReplyModel, normalised
from bots.engine.rows import SLOTS_AT_ONCE, Rows

SLOTS_AHEAD = 1024  # allocated with the prompt; a tree that outgrows them is moved
MOST_ROWS = 32  # each row's attention also passes over the others' slots


class TreeRows(Rows):
    """Each token's keys and values go in the next free slot, and a mask shows each row the slots on its own path.

    A pass changes only free slots, so one that fails can be run again.
    """

    def __init__(self, model: ReplyModel, prompt: list[int], most_tokens: int) -> None:
        super().__init__(model)
        assert model.fast_path
        self._path = model.fast_path
        self._start, encoded = model.opening(prompt)
        self.room = model.window - len(self._start)
        self.part = Part(encoded, self._path.allocate(len(self._start) + min(most_tokens, SLOTS_AHEAD)))
        self._tips = range(0)  # each row's last slot
        self._slot_after: dict[tuple[int, int], int] = {}  # by a slot and the token that follows it

    def most_at_once(self, limit: int) -> int:
        return max(1, min(MOST_ROWS, SLOTS_AT_ONCE // limit))

    def read_prompt(self) -> Iterator[Self]:
        start, part = self._start, self.part
        prefix, shared = (None, 0) if self.model.seq2seq else prefixes.longest(self.model, start)
        part.positions = list(range(min(shared, len(start) - 1)))  # the last token's logits are not kept
        if prefix:
            part.stored[..., : part.used, :] = prefix.stored[..., : part.used, :]
            part.notes = {at: note for at, note in prefix.notes.items() if at < part.used}
        while (begin := part.used) < len(start):
            end = min(len(start), begin + TOKENS_A_PASS[self.model.device.type])
            part.ends_prompt = end == len(start)
            causal = self._hidden(end - begin, end).triu_(begin + 1)
            yield from self._ask(start[begin:end], range(begin, end), causal, outputs=1)
        part.in_prompt = part.ends_prompt = False
        self._after_prompt = part.mask[-1:], self.logprobs.clone()  # a view would hold the whole batch's
        self.rewind()

    def advance(self, parents: list[int], tokens: list[int]) -> Iterator[Self]:
        part, count = self.part, len(tokens)
        tips = range(part.used, part.used + count)
        if tips.stop > part.stored.shape[-2]:
            larger = self._path.allocate(2 * tips.stop)
            larger[..., : part.used, :] = part.stored[..., : part.used, :]
            part.stored = larger
        for parent, token, slot in zip(parents, tokens, tips, strict=True):
            self._slot_after[self._tips[parent], token] = slot
        self._tips = tips
        mask = torch.cat([part.mask[parents], self._hidden(count, count).fill_diagonal_(0)], dim=1)
        yield from self._ask(tokens, [part.positions[-1] + 1] * count, mask, outputs=count)

    def rewind(self) -> None:
        self.part.mask, self.logprobs = self._after_prompt
        del self.part.positions[len(self._start) :]
        self._tips = range(len(self._start) - 1, len(self._start))
        self._slot_after.clear()

    def joins(self, other: Rows) -> bool:
        return isinstance(other, TreeRows) and other.model is self.model and other._graphs is self._graphs

    def run(self, batch: Sequence[Self]) -> None:
        parts = [rows.part for rows in batch]
        graphs, read = self._graphs, self.model.read
        logprobs = normalised(graphs.logits(read, parts) if graphs else read(Step(parts)))
        for rows, own in zip(batch, logprobs.split([part.outputs for part in parts]), strict=True):
            rows.logprobs = own

    def remember(self, reply: list[int], live: bool) -> None:
        """The reply's keys and values are in the tree already, so the next turn need not read it either."""
        if self.model.seq2seq:
            return
        slots, tokens = list(range(len(self._start))), list(self._start)
        for token in reply:
            if (slot := self._slot_after.get((slots[-1], token))) is None:
                break
            slots.append(slot)
            tokens.append(token)
        stored = self.part.stored.index_select(-2, torch.tensor(slots, device=self.model.device))
        prefixes.keep(prefixes.Prefix(weakref.ref(self.model), live, tokens, len(self._start), stored, self.part.notes))

    @property
    def _graphs(self) -> Graphs | None:
        graphs = self._path.graphs
        return graphs if graphs and graphs.serves(self.part) else None

    def _ask(self, tokens: list[int], positions: Sequence[int], mask: Tensor, outputs: int) -> Iterator[Self]:
        part = self.part
        self.pending = part.tokens = tokens
        part.new_positions, part.mask, part.outputs = positions, mask, outputs
        yield self
        part.positions += positions

    def _hidden(self, rows: int, slots: int) -> Tensor:
        return self.part.stored.new_full((rows, slots), -torch.inf)
