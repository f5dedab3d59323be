"""Sampling and beam search. Both score a reply under the model's own distribution, untempered and untruncated."""

from dataclasses import dataclass, field

import torch

from bots.engine.rows import Rows

# Each row holds its own copy of the prompt's keys and values, so long prompts are sampled a few rows at a time.
TOKENS_AT_ONCE = 16_384


@dataclass(slots=True)
class Draft:
    tokens: list[int] = field(default_factory=list)
    total: float = 0.0  # the sum of the tokens' log-probabilities
    finished: bool = False


def sample(rows: Rows, limit: int, count: int, temperature: float, top_k: int | None, seed: int) -> list[Draft]:
    # A sample's random numbers are its own, so they do not depend on when others finish or how rows are grouped.
    generator = torch.Generator().manual_seed(seed % 2**64)
    draws = torch.rand(count, limit, generator=generator, dtype=torch.float64).to(rows.model.device)
    groups = draws.split(max(1, TOKENS_AT_ONCE // (rows.prompt_length + limit)))
    return [draft for group in groups for draft in _sample_together(rows.fork(), group, temperature, top_k)]


def _sample_together(rows: Rows, draws: torch.Tensor, temperature: float, top_k: int | None) -> list[Draft]:
    count, limit = draws.shape
    drafts = [Draft() for _ in range(count)]
    live, parents = list(range(count)), [0] * count  # the unfinished drafts, and the row that each continues
    for step in range(limit):
        logprobs = rows.logprobs[parents]
        picked = _pick(logprobs, draws[live, step], temperature, top_k)
        gains = logprobs.gather(1, picked)
        for number, token, gain in zip(live, picked.flatten().tolist(), gains.flatten().tolist(), strict=True):
            draft = drafts[number]
            draft.tokens.append(token)
            draft.total += gain
            draft.finished = token in rows.model.layout.end_tokens
        parents = [row for row, number in zip(parents, live, strict=True) if not drafts[number].finished]
        live = [number for number in live if not drafts[number].finished]
        if not live or step == limit - 1:
            break
        rows.advance(parents, [drafts[number].tokens[-1] for number in live])
        parents = list(range(len(live)))
    return drafts


def _pick(logprobs: torch.Tensor, draws: torch.Tensor, temperature: float, top_k: int | None) -> torch.Tensor:
    """One token [rows, 1] for each row, found where its uniform draw falls in the cumulative distribution."""
    ids = None
    if top_k is not None and top_k < logprobs.shape[1]:
        logprobs, ids = logprobs.topk(top_k)
    cumulative = (logprobs / temperature).softmax(-1).cumsum(-1, dtype=torch.float64)
    places = torch.searchsorted(cumulative, draws[:, None] * cumulative[:, -1:], right=True)
    return places if ids is None else ids.gather(1, places)


def beam_search(rows: Rows, limit: int, width: int) -> list[Draft]:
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
            rows.advance(parents, [draft.tokens[-1] for draft in live])
    return done + live
