"""Everything that a report is computed from, in columns, so that a million labels stay cheap."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from evaluation.records import VoteRule

Ids = NDArray[np.int64]  # equal numbers mean the same thing; their size and order mean nothing
Values = NDArray[np.float64]
Better = Literal["higher", "lower"] | None

UNKNOWN_RATER = -1


@dataclass(frozen=True)
class Replies:
    """One row for each labelled bot turn. Several rows may share an item, and so its votes."""

    item: Ids
    bot: Ids  # a position in Study.bots
    conversation: Ids
    context: Ids  # equal where the messages before the reply are equal
    turn: Ids | None = None  # needed to match metrics' scores of turns
    stage: Ids | None = None  # the first look that reads it, from 1; needed where the study has looks


@dataclass(frozen=True)
class Votes:
    """One row for each label, in the order given. Answers are 1, 0, or NaN where the question was not asked."""

    item: Ids
    rater: Ids
    sensible: Values
    specific: Values


@dataclass(frozen=True)
class Ratings:
    """One row for each numeric answer to one further question, about a whole conversation or about a turn."""

    bot: Ids
    conversation: Ids
    rater: Ids
    value: Values
    turn: Ids | None = None  # None where the question is about whole conversations
    context: Ids | None = None  # with `turn`, as in Replies
    is_share: bool = False  # a yes/no question, or one option of a choice: the answers are 1 and 0
    better: Better = "higher"  # None where no answer is better in itself, as for one option of a choice


@dataclass(frozen=True)
class Preferences:
    """One row for each label on a pair of replies or of whole chats."""

    item: Ids
    cluster: Ids  # equal for pairs that may share a context or a chat
    first: Ids  # a position in Study.bots
    second: Ids
    rater: Ids
    outcome: Values  # 1 where the first was preferred, 0 where the second was, and 0.5 for a tie
    first_was_left: Values  # 1, 0, or NaN where that is not known


@dataclass(frozen=True)
class Recheck:
    """A sample of an earlier campaign's replies: as bot 0 with the votes of then, and as bot 1 with new ones."""

    campaign: str
    replies: Replies
    votes: Votes


@dataclass(frozen=True)
class Scores:
    """One row for each conversation or turn that a metric has scored."""

    bot: Ids
    conversation: Ids
    value: Values
    turn: Ids | None = None


@dataclass(frozen=True)
class Judged:
    """One row for each reply on which a model answered SSA's questions, with 1, 0, or its chance of a yes."""

    bot: Ids
    conversation: Ids
    context: Ids
    turn: Ids  # as in Replies, and different for every reply
    sensible: Values
    specific: Values  # gated
    sampled: frozenset[int]  # the bots whose labelled replies are known to be a random sample of all
    missing: dict[int, int] = field(default_factory=dict)  # by bot: replies with no clear answer


@dataclass(frozen=True)
class Metric:
    """One automatic metric's scores, all from one version of one scorer."""

    scorer: str
    version: str
    better: Literal["higher", "lower"] | None  # None where neither is better in itself, as for a baseline
    conversations: Scores
    turns: Scores
    bots: dict[int, float] = field(default_factory=dict)  # by position; in place of the mean over conversations
    is_baseline: bool = False
    unscored: int = 0  # conversations that it has yet to score
    judged: Judged | None = None


@dataclass(frozen=True)
class MeasuredPerplexity:
    """A model's total loss in nats, and the size of the replies, for each reference conversation."""

    tokenizer: str  # equal where two models split text the same way
    loss: list[float]
    tokens: list[int]
    words: list[int]
    bytes: list[int]


@dataclass(frozen=True)
class StatedPerplexity:
    """A figure that the researcher measured elsewhere."""

    value: float
    per: Literal["word", "token"]


@dataclass(frozen=True)
class BotFacts:
    name: str
    perplexity: MeasuredPerplexity | StatedPerplexity | None = None
    chats: int = 0  # live chats in which the participant wrote
    abandoned: int = 0  # those that the participant left early
    failures: int = 0  # replies that never came, after every retry
    cut_off: int = 0  # replies stopped by the token limit
    look: int | None = None  # the last that read it, and 1 before any; None unless looks could have stopped it
    rests: bool = False  # that look ended its labelling


@dataclass(frozen=True)
class Exclusions:
    """What the rest of a study leaves out."""

    labels: dict[tuple[str | None, str], int]  # how many, by rater and rule
    replies: Replies  # with `votes`: as they would be if nothing were excluded
    votes: Votes
    chats: int = 0  # live chats that have no other label


@dataclass(frozen=True)
class Study:
    slug: str
    name: str
    simulated: bool
    bots: list[BotFacts]
    replies: Replies
    votes: Votes
    ratings: dict[str, Ratings] = field(default_factory=dict)
    live: bool | None = None  # whether the raters chatted themselves, where that is known; it changes no number
    metrics: dict[str, Metric] = field(default_factory=dict)
    exclusions: Exclusions | None = None
    vote_rule: VoteRule = "majority"
    settled_of: int | None = None  # the full number of raters, where replies were labelled only until settled
    looks_taken: int = 0
    preferences: Preferences | None = None
    rechecks: list[Recheck] = field(default_factory=list)
