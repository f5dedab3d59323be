"""Reading a campaign's definition: its file, and the data that the file names."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from bots.pools import Pool, pool_from, read_pool
from bots.specs import ModelSpec, RecordedSpec
from evaluation.formats import parse_conversations, plain, read_conversations
from evaluation.formats.faults import in_file
from evaluation.records import Conversation, InputError, Message, replies_in
from webapp import reach
from webapp.bot_entries import localised, located, with_checkpoints
from webapp.checks import items_in
from webapp.documents import open_file, read_document
from webapp.spec import CHECK_FIELDS, CampaignSpec, validated
from webapp.wording.spec import own_wording

UNNAMED_BOT = "bot"
MOST_CONVERSATIONS = 1_000_000

Opener = Callable[[str], tuple[BinaryIO, str]]  # a name in the definition -> the file, and the file's own name
Rows = list[dict[str, Any]]  # conversations without labels: id, bot and messages
Check = Callable[[Conversation], str | None]  # gives the fault, if there is one


@dataclass(frozen=True)
class Definition:
    spec: CampaignSpec
    data: dict[str, Rows]  # by purpose
    operator_bots: frozenset[str] = frozenset()  # those that may name paths and private addresses
    operator_scorers: frozenset[str] = frozenset()
    wording: dict[str, Any] = field(default_factory=dict)  # its own texts
    operator_judge: bool = False


def replies_of(bot_name: str) -> str:
    return f"replies of {bot_name}"


def pool_of(bot_name: str) -> str:
    return f"pool of {bot_name}"


def from_file(path: Path) -> Definition:
    """The operator's way in: paths are relative to the file, and keys may come from the environment."""
    spec = validated(CampaignSpec, read_document(path))
    scorers = {metric: located(model, path.parent) for metric, model in spec.scorers.items()}
    bots = with_checkpoints([localised(bot, path.parent) for bot in spec.bots], reach.any_model)
    judge = spec.judge and localised(spec.judge, path.parent)
    spec = spec.model_copy(update={"bots": bots, "scorers": scorers, "judge": judge})

    def opener(name: str) -> tuple[BinaryIO, str]:
        return open_file(path.parent / Path(name).expanduser()), name

    trusted = frozenset(bot.name for bot in spec.bots), frozenset(scorers.values())
    return Definition(spec, _read_data(spec, opener), *trusted, own_wording(spec, opener), operator_judge=True)


def from_web(fields: Any, opener: Opener) -> Definition:
    spec = validated(CampaignSpec, fields)
    spec = spec.model_copy(update={"bots": with_checkpoints(spec.bots, reach.confined_model)})
    return Definition(spec, _read_data(spec, opener), wording=own_wording(spec, opener))


def _read_data(spec: CampaignSpec, opener: Opener) -> dict[str, Rows]:
    sources: dict[str, Any] = {name: getattr(spec, name) for name in CHECKS}
    for bot in spec.bots:
        if isinstance(bot, RecordedSpec):
            sources[replies_of(bot.name)] = bot.model_dump()["replies"]
    data: dict[str, Rows] = {}
    for purpose, source in sources.items():
        check = CHECKS.get(purpose, _check_reply)
        room = MOST_CONVERSATIONS - sum(map(len, data.values()))
        if source is not None:
            answered = None if purpose in CHECKS else data.get("contexts", [])
            with _opened(source, purpose, opener, answered) as (records, place):
                data[purpose] = _rows(records, check, place, room, by_bot=purpose == "conversations")
            if check is _check_chat and not any(replies_in(row["messages"]) for row in data[purpose]):
                raise InputError(f"{purpose}: there is no assistant reply in it, only greetings")
    checks = {purpose: read_checks(source, purpose, opener) for purpose, source in spec.own_checks().items()}
    return data | checks | dict(_pools(spec, opener))


def _pools(spec: CampaignSpec, opener: Opener) -> Iterator[tuple[str, list[Any]]]:
    @cache  # a model's checkpoints all name the same file
    def pool_in(source: str, field: str) -> Pool:
        stream, file_name = opener(source)
        with stream:
            return read_pool(stream, file_name, field)

    for bot in spec.bots:
        if isinstance(bot, ModelSpec) and (name := bot.pool_field) and (source := getattr(bot, name)) is not None:
            pool = pool_in(source, name) if isinstance(source, str) else pool_from(source, name, f"{bot.name}: {name}")
            yield pool_of(bot.name), list(pool.texts)


def read_checks(source: str | list[Any], purpose: str, opener: Opener) -> list[Any]:
    with _opened(source, purpose, opener) as (records, place):
        return items_in(records, purpose, place)


@contextmanager
def _opened(
    source: str | list[Any], purpose: str, opener: Opener, contexts: Rows | None = None
) -> Iterator[tuple[Iterable[Conversation], str]]:
    """A file's or a list's conversations, and the words for a place in them. Give `contexts` if they are replies."""
    if isinstance(source, str):
        stream, name = opener(source)
        with stream:
            if contexts is not None and plain.is_one_a_line(stream, name):
                yield _matched_by_line(stream, name, contexts), f"{name}: line"
            else:
                yield read_conversations(stream, name, needs_bot=purpose not in CHECK_FIELDS), f"{name}: line"
    else:
        yield parse_conversations(source, purpose), f"{purpose}: conversation"


def _matched_by_line(stream: BinaryIO, name: str, contexts: Rows) -> Iterator[Conversation]:
    with in_file(name):
        if not contexts:
            raise InputError("replies are matched to contexts by line, so give the campaign its own file of contexts")
        for line, (row, reply) in enumerate(zip(contexts, plain.replies(stream, len(contexts)), strict=True), 1):
            messages = [Message(**message) for message in context_of(row["messages"])]  # type: ignore[arg-type]
            yield Conversation([*messages, Message("assistant", reply)], line=line)


def _rows(records: Iterable[Conversation], check: Check, place: str, room: int, by_bot: bool) -> Rows:
    """Only recorded chats are told apart `by_bot`: a context is every bot's."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for record in records:
        bot = (record.bot or UNNAMED_BOT) if by_bot else ""
        name = record.id or f"line-{record.line}"
        fault = f"the id {name!r} is used twice" if (bot, name) in rows else check(record)
        if len(rows) == room:
            fault = f"a campaign's files may hold {MOST_CONVERSATIONS:,} conversations in all"
        if fault:
            raise InputError(f"{place} {record.line}: {fault}")
        rows[bot, name] = {"id": name, "bot": bot, "messages": record.chat()}
    return list(rows.values())


def context_of(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    """A last assistant message is a reference reply, not part of what the bots answer."""
    return messages[:-1] if messages[-1]["role"] == "assistant" else messages


def _check_context(record: Conversation) -> str | None:
    context = context_of(record.chat())
    if {message["role"] for message in context} == {"system"}:  # the bots speak first
        return None
    return None if context and context[-1]["role"] == "user" else "a context must end with a user message"


def _check_chat(record: Conversation) -> str | None:
    """One with only a greeting is kept, though it has nothing to label or measure."""
    has_spoken = any(message.role == "assistant" for message in record.messages)
    return None if has_spoken else "there is no assistant reply in this chat"


def _check_reply(record: Conversation) -> str | None:
    return None if record.messages[-1].role == "assistant" else "it must end with the assistant's reply"


CHECKS = {"contexts": _check_context, "conversations": _check_chat, "reference": _check_chat}
