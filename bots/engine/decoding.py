"""Sampling and beam search. Both score a reply under the model's own distribution, untempered and untruncated."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, field

import torch

from bots.engine.picking import pick
from bots.engine.rows import Rows
from bots.specs import LocalSpec


@dataclass(slots=True)
class Draft:
    tokens: list[int] = field(default_factory=list)
    total: float = 0.0  # the sum of the tokens' log-probabilities
    finished: bool = False
    stopped_early: bool = False

    @property
    def score(self) -> float:
        return self.total / len(self.tokens)


Search = Generator[Rows, None, list[Draft]]


class Race:
    """Tells which drafts can no longer win. Only a finished draft that passes the filters can rule others out."""

    def __init__(self, limit: int, passes: Callable[[Draft], bool]) -> None:
        self.limit, self._passes, self._best = limit, passes, -math.inf

    def finish(self, draft: Draft) -> None:
        if draft.score > self._best and self._passes(draft):
            self._best = draft.score

    def is_lost(self, draft: Draft) -> bool:
        """Log-probabilities are at most 0, so the best case is to run to the limit at no further cost."""
        return draft.total / self.limit < self._best


def sample(rows: Rows, spec: LocalSpec, seed: int, race: Race) -> Search:
    # A sample's random numbers are its own, so they do not depend on when others finish or how rows are grouped.
    generator = torch.Generator().manual_seed(seed % 2**64)
    draws = torch.rand(spec.samples, race.limit, 2, generator=generator, dtype=torch.float64).to(rows.model.device)
    drafts: list[Draft] = []
    for group in draws.split(rows.most_at_once(race.limit)):
        if drafts:
            rows.rewind()
        drafts += yield from _sample_together(rows, spec, group, race)
    return drafts


def _sample_together(rows: Rows, spec: LocalSpec, draws: torch.Tensor, race: Race) -> Search:
    drafts = [Draft() for _ in draws]
    row_of = dict.fromkeys(range(len(drafts)), 0)  # for each draft that goes on; equal drafts have one row
    for step in range(race.limit):
        numbers, places = torch.tensor([list(row_of), list(row_of.values())], device=draws.device)
        picked = pick(rows.logprobs, places, draws[numbers, step], spec.temperature, spec.top_k)
        for number, token, gain in zip(row_of, picked.tolist(), rows.logprobs[places, picked].tolist(), strict=True):
            draft = drafts[number]
            draft.tokens.append(token)
            draft.total += gain
            if token in rows.model.layout.end_tokens:
                draft.finished = True
                race.finish(draft)
        if step == race.limit - 1:
            break
        moves: dict[tuple[int, int], int] = {}  # a row and its next token, and the row that they become
        for number, row in list(row_of.items()):
            draft = drafts[number]
            draft.stopped_early = not draft.finished and race.is_lost(draft)
            if draft.finished or draft.stopped_early:
                del row_of[number]
            else:
                row_of[number] = moves.setdefault((row, draft.tokens[-1]), len(moves))
        if not moves:
            break
        yield from rows.advance([row for row, _ in moves], [token for _, token in moves])
    return drafts


def beam_search(rows: Rows, limit: int, width: int) -> Search:
    """Keep the `width` likeliest unfinished replies, until that many have finished. Width 1 is greedy decoding."""
    ends = rows.model.layout.end_tokens
    live: list[Draft] = [Draft()]
    done: list[Draft] = []
    for step in range(limit):
        so_far = torch.tensor([draft.total for draft in live], dtype=torch.float64, device=rows.model.device)
        totals = (so_far[:, None] + rows.logprobs).flatten()
        best = totals.topk(min(len(totals), width * (1 + len(ends))))  # enough even if every ending is among them
        grown: list[Draft] = []
        parents: list[int] = []
        for rank, (total, place) in enumerate(zip(best.values.tolist(), best.indices.tolist(), strict=True)):
            if len(grown) == width or total == -torch.inf:
                break
            parent, token = divmod(place, rows.logprobs.shape[1])
            draft = Draft([*live[parent].tokens, token], total, token in ends)
            if not draft.finished:
                grown.append(draft)
                parents.append(parent)
            elif rank < width:
                done.append(draft)
        live = grown
        if len(done) >= width or not live:
            return done
        if step < limit - 1:
            yield from rows.advance(parents, [draft.tokens[-1] for draft in live])
    return done + live
