"""What a researcher says about a release, and what an import takes from one."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from bots.specs import Settings, Text
from evaluation.records import VoteRule
from evaluation.sequential import LOOKS
from webapp.questions import Question, check_own

MOST_REDACTIONS = 2000


def _lines(value: Any) -> Any:
    return [line for line in (value or "").splitlines() if line.strip()] if isinstance(value, str | None) else value


Trimmed = Annotated[Text, AfterValidator(str.strip)]


class Details(Settings):
    description: Trimmed | None = Field(None, max_length=20_000, description="Plain text, for the top of the card.")
    authors: Annotated[list[Annotated[Trimmed, Field(min_length=1, max_length=200)]], BeforeValidator(_lines)] = Field(
        [], max_length=200, description="A list of names, or text with one on each line."
    )
    license: Trimmed | None = Field(None, max_length=200, description="Such as CC-BY-4.0.")


class NewRedaction(Settings):
    phrase: Text | None = Field(None, max_length=500, description="Hidden wherever its words occur in this order.")
    message: str | None = Field(
        None, pattern=r"^[0-9]{1,18}-[0-9a-f]{32}$", description="The id of a text, to hide all of it and its equals."
    )

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (self.phrase is None) == (self.message is None):
            raise ValueError("give a phrase or a message, and not both")
        return self


class ScoringRules(BaseModel):
    vote_rule: VoteRule = "majority"
    raters: int = Field(5, ge=1, le=1000)
    stop_when_settled: bool = False
    questions: Annotated[list[Question], Field(max_length=20), AfterValidator(check_own)] = []


class NamedBot(BaseModel):
    name: Text = Field(min_length=1, max_length=100)
    rests_since: int | None = Field(None, ge=1, le=LOOKS)


class Manifest(BaseModel):
    """As much of a release's campaign.json as its scores depend on."""

    simulated: bool = False
    is_sequential: bool = False
    looks_taken: int = Field(0, ge=0, le=LOOKS)
    rules: ScoringRules = ScoringRules.model_validate({})
    bots: list[NamedBot] = Field([], max_length=10_000)
