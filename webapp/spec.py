"""A campaign's fields. The campaign file, the API and the web form all pass through these."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WrapValidator,
    model_validator,
)

from bots.scorers.judge.entries import JudgeSpec
from bots.specs import BotSpec, Settings, Text, describe
from evaluation.metrics.catalogue import CATALOGUE, JUDGE
from evaluation.records import InputError, VoteRule
from evaluation.spelling import did_you_mean
from webapp.marketplaces.presets import Recruiting
from webapp.questions import OwnQuestion, check_own
from webapp.stop_rules import StopEarly, StopRules
from webapp.wording.spec import Language, WordingSpec

MAX_MESSAGE_LENGTH = 2000
MOST_BOTS = 100


def validated[Model: BaseModel](model: type[Model], data: Any) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(describe(error, model.model_fields)) from None


def _explained(expectation: str) -> WrapValidator:
    """One plain message, where pydantic would quote a pattern or list every branch of a union."""

    def check(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"should be {expectation}") from None

    return WrapValidator(check)


Slug = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,59}$"),
    _explained("up to 60 letters, digits, hyphens and underscores, starting with a letter or digit"),
]
Name = Annotated[Text, Field(min_length=1, max_length=200)]
Data = Annotated[Text | list[Any], _explained("a file's name, or a list of conversations")]
Delay = Annotated[Literal["auto"] | Annotated[float, Field(ge=0, le=300)], _explained("auto, or 0 to 300 seconds")]
Count = Annotated[Literal["auto"] | Annotated[int, Field(ge=1, le=10**9)], _explained("auto, or a whole number from 1")]
CHECK_WORDS = {
    **dict.fromkeys(("none", "null", "false", "no", "off"), "none"),
    **dict.fromkeys(("default", "true", "yes", "on"), "default"),
}
_as_a_word = BeforeValidator(
    lambda value: value if isinstance(value, list) else CHECK_WORDS.get(str(value).lower(), value)
)
Checks = Annotated[Literal["default", "none", "own"], _as_a_word, _explained("default, none or own")]


def _not_a_slip(value: Any) -> Any:
    """A file's name has an ending, so a word that is nearly one of ours was meant to be it."""
    hint = did_you_mean(value, ("default", "none"))
    if isinstance(value, str) and value not in CHECK_WORDS and value.isalpha() and hint:
        raise ValueError(f"should be default, none or a file's name{hint}")
    return value


ChecksOrData = Annotated[
    Text | list[Any], _as_a_word, _explained("default, none, a file's name, or a list"), AfterValidator(_not_a_slip)
]
CHECK_FIELDS = ("onboarding", "gold")
Slugs = Annotated[list[Slug], BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])]
FIXED_RULES = ("questions", "sample", "opponents")


def _one_of(names: list[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name.lower() not in names:
            raise ValueError(f"should be one of {', '.join(names)}{did_you_mean(name, names)}")
        return name.lower()

    return AfterValidator(check)


MetricName = Annotated[str, _one_of(list(CATALOGUE))]
AutomaticMetricName = Annotated[str, _one_of([name for name, info in CATALOGUE.items() if info.scope == "dialogue"])]
ModelMetricName = Annotated[str, _one_of([name for name, info in CATALOGUE.items() if info.takes_model])]


def usual_metrics(kind: str) -> list[str]:
    return ["flowscore"] if kind == "interactive" else []


class BotTurns(Settings):
    min: int = Field(7, ge=1, le=200, description="Labelled replies before a chat may be ended.")
    max: int = Field(14, ge=1, le=200, description="Labelled replies at which a chat ends by itself.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) should not be above max ({self.max})")
        return self


class Rules(Recruiting):
    """How the work is handed out."""

    raters: int = Field(5, ge=1, le=1000, description="Labels for each reply.")
    items_per_participant: int = Field(50, ge=1, le=1_000_000, description="One person's share, with gold items.")
    stop_when_settled: bool = Field(False, description="Stop labelling a reply once no vote can change its majorities.")
    stop_early: StopEarly = Field(StopRules.model_validate({}), description="When the campaign closes itself.")
    sample: int | None = Field(
        None, ge=1, le=1_000_000, description="People label only this many of the contexts or chats, drawn at random."
    )
    opponents: int = Field(4, ge=2, le=MOST_BOTS, description="About how many others each reply or chat is set beside.")
    recheck: int = Field(100, ge=0, le=10_000, description="How many of an earlier campaign's replies to label again.")
    conversations_per_bot: int = Field(100, ge=1, le=1_000_000, description="Finished chats wanted for each bot.")
    conversations_per_participant: int = Field(3, ge=1, le=1000, description="Chats that one person has.")
    bot_turns: BotTurns = Field(BotTurns(min=7, max=14), description="Labelled replies in a chat.")
    reply_delay: Delay = Field("auto", description="auto makes all bots take equally long; or a number of seconds.")
    chats_at_once: Count = Field("auto", description="More people wait in line. auto follows the bots' speed.")
    replies_per_bot: Count = Field("auto", description="A cap on the bill. auto is twice what the chats could need.")
    hold_minutes: float = Field(10, gt=0, le=10_080, description="An idle person's work is freed after this long.")
    completion_code: Text | None = Field(
        None, min_length=1, max_length=100, description="One code for everybody. Without it, each gets their own."
    )
    seed: int = Field(0, ge=0, le=2**31, description="The same seed gives the same static replies.")
    questions: Annotated[list[OwnQuestion], Field(max_length=20), AfterValidator(check_own)] = Field(
        [], description="Questions besides SSA's two. The word overall stands for a 1 to 5 rating of each conversation."
    )
    metrics: list[AutomaticMetricName] | None = Field(
        None,
        max_length=50,
        description="Computed as each conversation ends. Default: any judge, and flowscore in live chats.",
    )
    scorers: dict[ModelMetricName, Annotated[Text, Field(min_length=1, max_length=500)]] = Field(
        {}, description="For a metric, a model in place of its default."
    )
    vote_rule: VoteRule = Field(
        "majority",
        description="mean is the mean vote; dawid_skene weighs raters. Two rules' scores don't compare.",
    )
    language: Language = Field("en", description="Of the participants' page, such as en, pt-BR or ar.")
    onboarding: Checks = Field("default", description="A lesson and a test before the work.")
    gold: Checks = Field("default", description="Items with known answers, mixed in with the work.")

    @model_validator(mode="after")
    def _checks_can_be_read(self) -> Self:
        for name in CHECK_FIELDS:
            if getattr(self, name) == "default" and self.language.lower().partition("-")[0] != "en":
                raise ValueError(f"{name}: the built-in items are in English; give your own, or none")
        return self

    @model_validator(mode="after")
    def _has_its_scorers(self) -> Self:
        for name in self.metrics or []:
            if CATALOGUE[name].trained_kind and name not in self.scorers:
                raise ValueError(f"scorers: {name} has no default model, so name a trained one")
        return self

    @model_validator(mode="after")
    def _affords_a_chat(self) -> Self:
        if self.replies_per_bot != "auto" and self.replies_per_bot < self.bot_turns.max:
            raise ValueError(f"replies_per_bot: should allow one whole chat, of {self.bot_turns.max} replies")
        return self

    def check_suits(self, kind: str) -> None:
        stop, is_pairwise = self.stop_early, kind == "pairwise"
        faults = {
            "stop_when_settled: is for a static campaign": self.stop_when_settled and kind != "static",
            "sample: is for fixed contexts or recorded chats": self.sample and kind == "interactive",
            "stop_early: a pairwise campaign can stop only by labels or budget": is_pairwise and stop.needs_looks,
            "questions: a pairwise campaign asks only which is better": is_pairwise and self.questions,
            "onboarding: a pairwise campaign has no test": is_pairwise and self.onboarding not in ("default", "none"),
        }
        if fault := next((text for text, applies in faults.items() if applies), None):
            raise InputError(fault)

    @model_validator(mode="after")
    def _can_count_its_budget(self) -> Self:
        if (budget := self.stop_early.budget) and not 0 < float(self.pay or 0) <= float(budget):
            raise ValueError("stop_early.budget: needs a pay, and should be enough for one person")
        return self


class Comparison(Settings):
    compare_with: Slugs = Field([], max_length=20, description="Earlier campaigns, whose bots join the report.")


class CampaignSpec(Rules, WordingSpec, Comparison):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    slug: Slug = Field(description="The campaign's name in links, which participants see.")
    name: Name | None = Field(None, description="Shown in reports, never to participants.")
    kind: Literal["static", "interactive", "pairwise"] = Field(
        "static", description="Fixed contexts, live chats, or two replies or chats side by side."
    )
    bots: list[BotSpec] = Field([], max_length=MOST_BOTS, description="The systems to compare.")
    judge: JudgeSpec | None = Field(None, description="A model that also answers SSA's questions, on every reply.")
    contexts: Data | None = Field(None, description="Static: each bot answers each of these.")
    conversations: Data | None = Field(None, description="Static, instead of bots and contexts: recorded chats.")
    second_opinion_of: Slug | None = Field(None, description="Instead of conversations: a chat campaign's slug.")
    reference: Data | None = Field(None, description="Held-out human conversations, for perplexity.")
    onboarding: ChecksOrData = Field("default", description="default, none, or your own test items.")  # type: ignore[assignment]
    gold: ChecksOrData = Field("default", description="default, none, or your own gold items.")  # type: ignore[assignment]

    @model_validator(mode="after")
    def _has_something_to_label(self) -> Self:
        self.check_suits(self.kind)
        recorded = [source for source in (self.conversations, self.second_opinion_of) if source is not None]
        if self.kind == "interactive":
            if self.contexts is not None or recorded:
                raise ValueError("an interactive campaign takes no contexts or conversations")
            if not self.bots:
                raise ValueError("bots: an interactive campaign needs at least one")
            if any(bot.kind == "recorded" for bot in self.bots):
                raise ValueError("bots: a recorded bot can't take part in a live chat")
        elif recorded:
            if self.bots or self.contexts is not None:
                raise ValueError("give conversations, or bots and contexts, but not both")
            if recorded[1:]:
                raise ValueError("give conversations or second_opinion_of, but not both")
        elif not self.bots or (self.contexts is None and not self.compare_with):
            raise ValueError(f"a {self.kind} campaign needs bots and contexts, or else conversations")
        if sum(bot.kind == "human" for bot in self.bots) > 1:
            raise ValueError("bots: only one can be human")
        names = [bot.name for bot in self.bots]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"bots: two are named {repeated!r}; give each its own name")
        return self

    @model_validator(mode="after")
    def _has_its_judge(self) -> Self:
        if JUDGE in (self.metrics or []) and self.judge is None:
            raise ValueError("judge: is required, since it is among the metrics")
        return self

    def rules(self) -> dict[str, Any]:
        rules = self.model_dump(include=set(Rules.model_fields)) | dict.fromkeys(self.own_checks(), "own")
        if self.judge and self.metrics is None:
            rules["metrics"] = [*usual_metrics(self.kind), JUDGE]
        return rules | ({"onboarding": "none"} if self.kind == "pairwise" else {})

    def own_checks(self) -> dict[str, Any]:
        return {name: given for name in CHECK_FIELDS if (given := getattr(self, name)) not in ("default", "none")}


class CampaignName(Settings):
    slug: Slug
    name: Name | None = None
