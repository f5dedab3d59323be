"""Campaigns of about the same number of items, in each further protocol. A second opinion is a plain static one."""

from dataclasses import replace

from benchmarks.dataset import BOTS, VOTES, replies, write_lines
from benchmarks.load.sites import Site
from benchmarks.turnmark_site import LABELLED, OFFERED, STATIC


def stopping(site: Site, items: int) -> None:
    site.offer(replies(items * VOTES), stop_when_settled=True, stop_early=True)


def pairs(site: Site, items: int) -> None:
    by_context = (replace(reply, id=f"c{at // len(BOTS)}") for at, reply in enumerate(replies(items * VOTES)))
    site.offer(by_context, kind="pairwise")


def human(site: Site, items: int) -> None:
    """A written reply counts as a label."""
    said = list(replies(items * VOTES))[:: len(BOTS)]
    rows = [
        {"messages": [{"role": "user", "content": r.context}, {"role": "assistant", "content": r.text}]} for r in said
    ]
    path = write_lines(site.folder / "contexts.jsonl", rows).name
    bots = [{"name": "people", "kind": "human"}, {"name": "recorded", "kind": "recorded", "replies": path}]
    site.create(OFFERED, contexts=path, bots=bots, **STATIC)


def follow_up(site: Site, items: int) -> None:
    site.import_labels(replies(items))
    site.offer(replies(items * VOTES), compare_with=LABELLED)


PROTOCOLS = {
    "Stopping when settled, and early": stopping,
    "Pairwise": pairs,
    "With a human bot": human,
    "Against an earlier campaign": follow_up,
}
