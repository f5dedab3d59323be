"""Timing a contender over running chats. Every reply is timed from this process, from messages to ranked texts."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace

from benchmarks.replies.chats import Chats, Script, Turn, play
from benchmarks.replies.job import MAX_TOKENS, Job, shared_length
from benchmarks.replies.remote import Remote, Setup
from benchmarks.replies.subject import Subject
from benchmarks.table import figure
from bots import Candidate, Reply
from bots.engine.ranking import choose
from bots.engine.repetition import flag_repetition
from evaluation.records import Chat

TUNING_TOKENS = 12


@dataclass(frozen=True)
class Timed:
    setting: str
    turns: list[Turn]


@dataclass(frozen=True)
class Peer:
    """An engine with Turnmark's prompts, filter and ranking around it, so that its chats run alike."""

    engine: Remote
    subject: Subject
    samples: int
    limit: int = MAX_TOKENS
    may_end: bool = True

    def play(self, scripts: list[Script]) -> list[Turn]:
        return [turn for script in scripts for turn in play(script, self._reply, self._wait)]

    def _wait(self, chat: Chat) -> None:
        """The engine is told all of the next prompt that doesn't depend on the user's message."""
        one, other = (self.subject.layout.prompt([*chat, {"role": "user", "content": text}]) for text in "ab")
        self.engine.call("expect", one[: shared_length(one, other)])

    def _reply(self, chat: Chat, seed: int) -> Reply:
        layout = self.subject.layout
        ends = frozenset(layout.end_tokens if self.may_end else ())
        job = Job(layout.prompt(chat), ends, self.samples, seed, self.limit)
        candidates = [
            Candidate(layout.output(one.tokens), one.tokens, one.total / len(one.tokens), one.tokens[-1] in ends)
            for one in self.engine.call("sample", job)
        ]
        flag_repetition(candidates, chat)
        return choose(candidates, seed)


def time_peer(
    name: str, setups: dict[str, Setup], subject: Subject, chats: Chats, sample_counts: list[int], count: int
) -> Iterator[tuple[int, Timed]]:
    """Each setting has a process, since some are read only once. All but one are idle at any time."""
    with ExitStack() as stack:
        engines, reason = {}, ""
        for setting, setup in setups.items():
            try:
                engines[setting] = stack.enter_context(Remote(setup))
            except (RuntimeError, ValueError) as error:
                reason = str(error)
                print(f"- {subject.title}, {name}: can't start with {setting}. {reason}", flush=True)
        if not engines:
            raise RuntimeError(reason)
        for samples in sample_counts:
            peers = {setting: Peer(engine, subject, samples) for setting, engine in engines.items()}
            best = _fastest(f"{subject.title} × {samples}, {name}", peers, chats.tuning)
            yield samples, Timed(best, peers[best].play(chats.running(samples, count)))


def _fastest(title: str, peers: dict[str, Peer], tuning: list[Script]) -> str:
    """Also warms them up. Every sample runs to a short limit, so that no setting wins by drawing short replies."""
    for peer in peers.values():
        replace(peer, limit=2).play(tuning[:1])
    if len(peers) == 1:
        return next(iter(peers))
    seconds = {
        setting: sum(turn.seconds for turn in replace(peer, limit=TUNING_TOKENS, may_end=False).play(tuning))
        for setting, peer in peers.items()
    }
    notes = [f"{setting}: {figure(taken)} s" for setting, taken in seconds.items()]
    best = min(seconds, key=seconds.__getitem__)
    print(f"- {title}: chose **{best}**. Tried {'; '.join(notes)}.", flush=True)
    return best


def time_turnmark(turnmark: Remote, scripts: list[Script]) -> Timed:
    def reply(chat: Chat, seed: int) -> Reply:
        return turnmark.call("reply", chat, seed)

    turns = [turn for script in scripts for turn in play(script, reply, lambda chat: turnmark.call("pause"))]
    if any(turn.reply.dropped_turns for turn in turns):
        raise SystemExit("A chat outgrew the model's window, so the contenders' prompts differ. Use fewer turns.")
    return Timed(str(turns[0].reply.precision), turns)
