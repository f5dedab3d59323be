"""Scores from a researcher's own metric."""

import hashlib
import statistics
from collections import defaultdict
from typing import BinaryIO

from evaluation.formats.scores import ScoreRow, read_scores
from evaluation.metric_means import RESERVED
from evaluation.metrics import CATALOGUE
from evaluation.records import InputError
from webapp.actions.scoring import BASELINES, metric_version, order_scores
from webapp.actions.writing import batches, writing
from webapp.models import Campaign, Conversation, Score, Turn
from webapp.queries.scores import scorable

OURS = {*CATALOGUE, *RESERVED}

Place = tuple[int, int | None, int | None]  # a bot's id, a conversation's, and a turn's position


def upload_scores(campaign: Campaign, stream: BinaryIO, name: str, better: str) -> dict[str, int]:
    """Each of the file's metrics replaces any earlier upload of that name. Returns how many scores each has."""
    version = hashlib.file_digest(stream, "sha256").hexdigest()[:16]  # type: ignore[call-overload]
    stream.seek(0)
    rows = list(read_scores(stream, name, campaign.further_questions))
    figures: dict[str, dict[Place, float]] = defaultdict(dict)
    for row, place in zip(rows, _places(campaign, rows, name), strict=True):
        for metric, value in row.values.items():
            if metric.lower() in OURS:
                raise InputError(f"{name}: {metric} is one of Turnmark's own metrics; rename the column")
            if figures[metric].setdefault(place, value) != value:
                raise InputError(f"{name}, line {row.line}: an earlier line gives another {metric} for the same thing")
    scores = {metric: _scores(values) for metric, values in figures.items()}
    with writing(campaign.pk):
        for metric, unsaved in scores.items():
            campaign.metrics.filter(name=metric).delete()
            stored = metric_version(campaign, metric, f"uploaded as {name}", version, better)
            for score in unsaved:
                score.metric = stored
            Score.objects.bulk_create(unsaved)
    if scorable(campaign).exists():
        order_scores(campaign, BASELINES)
    return {metric: len(values) for metric, values in figures.items()}


def _places(campaign: Campaign, rows: list[ScoreRow], name: str) -> list[Place]:
    bots = dict(campaign.bots.values_list("name", "pk"))
    conversations = Conversation.objects.filter(bot__campaign=campaign).values_list("bot", "name", "pk")
    ids = {(bot_id, conversation): pk for bot_id, conversation, pk in conversations}
    replies: set[tuple[int, int]] = set()
    for batch in batches(ids.values() if any(row.turn for row in rows) else [], 2000):
        replies.update(
            Turn.objects.filter(conversation__in=batch, role="assistant").values_list("conversation", "position")
        )

    def place_of(row: ScoreRow) -> Place:
        if row.bot not in bots:
            raise InputError(f"{name}, line {row.line}: the campaign has no bot called {row.bot!r}")
        if row.conversation is None:
            return bots[row.bot], None, None
        if (pk := ids.get((bots[row.bot], row.conversation))) is None:
            raise InputError(f"{name}, line {row.line}: {row.bot} has no conversation {row.conversation!r}")
        if row.turn is not None and (pk, row.turn - 1) not in replies:
            raise InputError(f"{name}, line {row.line}: message {row.turn} is not a bot's; the first message is turn 1")
        return bots[row.bot], pk, None if row.turn is None else row.turn - 1

    return [place_of(row) for row in rows]


def _scores(values: dict[Place, float]) -> list[Score]:
    """A conversation with no figure of its own gets the mean of its turns'."""
    scores: dict[tuple[int, int | None], Score] = {}
    for (bot_id, conversation_id, position), value in values.items():
        if (score := scores.get((bot_id, conversation_id))) is None:
            score = scores[bot_id, conversation_id] = Score(bot_id=bot_id, conversation_id=conversation_id)
        if position is None:
            score.value = value
        else:
            score.turns.append([position, value])
    for score in scores.values():
        if score.value is None:
            score.value = statistics.fmean(value for _, value in score.turns)
    return list(scores.values())
