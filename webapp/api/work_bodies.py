"""What the participant's API takes and returns."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from bots.specs import Settings, Text
from webapp.models.participants import Ending, Pay
from webapp.queries.state import Obstacle
from webapp.spec import MAX_MESSAGE_LENGTH

TurnId = Annotated[int, Field(ge=0, le=2**53)]


class Decline(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    campaign: Text = Field(max_length=80)
    participant: Text | None = Field(None, max_length=200)


class Join(Decline):
    participant: Text = Field(min_length=1, max_length=200)
    consent: Literal[True]
    secret: Text | None = Field(None, max_length=200, description="Joining again with the same secret resumes.")
    study: Text | None = Field(None, max_length=200, description="The STUDY_ID in their link.")
    wording: Text | None = Field(None, max_length=8, description="The version that they read. Default: the current.")
    lesson: bool = Field(False, description="Begin at that step even with no test, so that no work is dealt meanwhile.")


class Skip(Settings):
    turn: TurnId


class Next(Settings):
    turn: TurnId | None = Field(None, description="The test item whose feedback was read; none after the lesson.")


class Report(Skip):
    reason: Text | None = Field(None, max_length=MAX_MESSAGE_LENGTH)
    leave: bool = False


class NewLabel(Skip):
    answers: dict[Text, Any] = Field(description="By question. After a no to sensible, specific is stored as false.")


class NewMessage(Settings):
    after: TurnId | None = Field(None, description="The id of the last turn.")
    text: Text = Field(max_length=MAX_MESSAGE_LENGTH)
    pasted: bool = Field(False, description="Whether any of it was pasted in.")

    @field_validator("text")
    @classmethod
    def _says_something(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("should not be empty")
        return text


class Comment(Settings):
    text: Text = Field(max_length=5000)


class ShownTurn(BaseModel):
    id: int
    speaker: Literal["user", "bot"]
    text: str


class WorkState(BaseModel):
    step: Literal["lesson", "test", "feedback", "label", "rate", "compare", "write", "wait", "done", "unavailable"]
    ask: int | None
    code: str | None
    turns: list[ShownTurn]
    sides: dict[Literal["left", "right"], list[ShownTurn]] | None = Field(None, description="They follow `turns`.")
    as_bot: bool = Field(False, description="They write the bot's side, as the human baseline.")
    questions: list[dict[str, Any]] | None = None
    reason: Obstacle | None = None
    ending: Ending | None = None
    pay: Pay | None = None
    redirect: str | None = None
    withdrawn: bool = False
    wording: str | None = Field(None, description="The version of the texts under which they joined.")
    attempt: int | None = None
    test: dict[str, int] | None = None
    feedback: dict[str, Any] | None = None
    aside: bool = Field(False, description="In a chat campaign: the reply is from someone else's conversation.")
    notice: str | None = Field(None, description="The key of `message`, for translations.")
    message: str | None = None
    place: int | None = Field(None, description="In the line at the door.")
    seconds: int | None = Field(None, description="The estimated wait at the door.")
    comment: str | None = None
    progress: dict[str, int] | None = None
    can_correct: bool = False
    can_finish: bool = False


class Joined(BaseModel):
    token: str
    state: WorkState


class LastAnswer(BaseModel):
    step: Literal["label", "rate", "compare"]
    questions: list[dict[str, Any]]
    ask: int
    turns: list[ShownTurn]
    sides: dict[Literal["left", "right"], list[ShownTurn]] | None = None
    answers: dict[str, Any]
    aside: bool = False
