"""The participant's API."""

from typing import Annotated, Any, Literal

from django.http import Http404
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ConfigDict, Field, field_validator
from rest_framework.exceptions import NotAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from bots.specs import Settings, Text
from webapp import rates
from webapp.actions import work
from webapp.api.authentication import ParticipantToken
from webapp.models import Participant
from webapp.queries.campaigns import joinable
from webapp.queries.participants import token_for
from webapp.queries.state import Obstacle, State, last_answer, state_without_work
from webapp.spec import MAX_MESSAGE_LENGTH, validated

TurnId = Annotated[int, Field(ge=0, le=2**53)]


class Join(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    campaign: Text = Field(max_length=80)
    participant: Text = Field(min_length=1, max_length=200)
    consent: Literal[True]
    secret: Text | None = Field(None, max_length=200, description="Joining again with the same secret resumes.")


class Skip(Settings):
    turn: TurnId


class NewLabel(Skip):
    answers: dict[Text, Any] = Field(description="By question. After a no to sensible, specific is stored as false.")


class NewMessage(Settings):
    after: TurnId | None = Field(None, description="The id of the last turn.")
    text: Text = Field(max_length=MAX_MESSAGE_LENGTH)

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
    step: Literal["label", "rate", "write", "wait", "done", "unavailable"]
    ask: int | None
    code: str | None
    turns: list[ShownTurn]
    questions: list[dict[str, Any]] | None = None
    reason: Obstacle | None = None
    ending: Literal["finished", "no_more_work", "bot_failed"] | None = None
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
    step: Literal["label", "rate"]
    questions: list[dict[str, Any]]
    ask: int
    turns: list[ShownTurn]
    answers: dict[str, Any]


class JoinView(APIView):
    authentication_classes = []
    permission_classes = []

    @extend_schema(request=Join, responses=Joined)
    def post(self, request: Request) -> Response:
        """Join a campaign, or resume. If it has no work, the state says why."""
        rates.JOINS.count(request.META["REMOTE_ADDR"])
        body = validated(Join, request.data)
        participant = work.join(joinable(body.campaign), body.participant, body.secret)
        state = work.resume(participant) if participant else state_without_work(Obstacle.KNOWN_ID)
        return Response({"token": token_for(participant), "state": state})


class WorkView(APIView):
    authentication_classes = [ParticipantToken]

    def check_permissions(self, request: Request) -> None:
        if request.successful_authenticator is None:
            raise NotAuthenticated

    def answer(self, action: Any, *args: Any) -> Response:
        participant = self.request.auth
        known = isinstance(participant, Participant)
        state: State = action(participant, *args) if known else state_without_work(Obstacle.KNOWN_ID)
        return Response(state, headers={"Cache-Control": "no-store"})


class StateView(WorkView):
    @extend_schema(responses=WorkState)
    def get(self, request: Request) -> Response:
        """What to do next."""
        return self.answer(work.resume)


class LabelsView(WorkView):
    @extend_schema(request=NewLabel, responses=WorkState)
    def post(self, request: Request) -> Response:
        """Answer about the turn or conversation that was asked about, or correct the last label."""
        body = validated(NewLabel, request.data)
        return self.answer(work.label, body.turn, body.answers)


class LastAnswerView(WorkView):
    @extend_schema(responses=LastAnswer)
    def get(self, request: Request) -> Response:
        """The last label, with its conversation, so that it can be corrected."""
        if isinstance(request.auth, Participant) and (answer := last_answer(request.auth)):
            return Response(answer, headers={"Cache-Control": "no-store"})
        raise Http404


class SkipView(WorkView):
    @extend_schema(request=Skip, responses=WorkState)
    def post(self, request: Request) -> Response:
        """Skip a static item, or leave the chat that the turn belongs to."""
        return self.answer(work.skip, validated(Skip, request.data).turn)


class MessagesView(WorkView):
    @extend_schema(request=NewMessage, responses=WorkState)
    def post(self, request: Request) -> Response:
        """Write to the bot."""
        rates.MESSAGES.count(getattr(request.auth, "pk", None))
        body = validated(NewMessage, request.data)
        return self.answer(work.send_message, body.after, body.text)


class FinishView(WorkView):
    @extend_schema(request=None, responses=WorkState)
    def post(self, request: Request) -> Response:
        """End a chat that has reached its minimum."""
        return self.answer(work.finish_chat)


class CommentView(WorkView):
    @extend_schema(request=Comment, responses=WorkState)
    def post(self, request: Request) -> Response:
        """Leave a comment for the researcher, in place of any earlier one."""
        return self.answer(work.leave_comment, validated(Comment, request.data).text)
