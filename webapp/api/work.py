"""The participant's API."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from webapp import rates
from webapp.actions import joining, work
from webapp.api.authentication import ParticipantToken
from webapp.api.work_bodies import (
    Comment,
    Decline,
    Join,
    Joined,
    LastAnswer,
    NewLabel,
    NewMessage,
    Next,
    Report,
    Skip,
    WorkState,
)
from webapp.models import Participant
from webapp.queries.campaigns import joinable
from webapp.queries.participants import token_for
from webapp.queries.state import Obstacle, State, last_answer, state_without_consent, state_without_work
from webapp.spec import validated


class JoinView(APIView):
    authentication_classes = []
    permission_classes = []

    @extend_schema(request=Join, responses=Joined)
    def post(self, request: Request) -> Response:
        """Join a campaign, or resume. If it has no work, the state says why."""
        rates.JOINS.count(request.META["REMOTE_ADDR"])
        body = validated(Join, request.data)
        campaign = joinable(body.campaign)
        participant = joining.join(campaign, body.participant, body.secret, body.study, body.wording, body.lesson)
        state = work.resume(participant) if participant else state_without_work(Obstacle.KNOWN_ID)
        return Response({"token": token_for(participant), "state": state})


class DeclineView(APIView):
    authentication_classes = []
    permission_classes = []

    @extend_schema(request=Decline, responses=WorkState)
    def post(self, request: Request) -> Response:
        """Refuse consent, and get that ending's code. Nothing is stored."""
        body = validated(Decline, request.data)
        return Response(state_without_consent(joinable(body.campaign), body.participant))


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
        return self.answer(work.send_message, body.after, body.text, body.pasted)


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


class NextView(WorkView):
    @extend_schema(request=Next, responses=WorkState)
    def post(self, request: Request) -> Response:
        """Go on from the lesson, or from the feedback on a test item."""
        return self.answer(work.go_on, validated(Next, request.data).turn)


class ReportView(WorkView):
    @extend_schema(request=Report, responses=WorkState)
    def post(self, request: Request) -> Response:
        """Report a reply as offensive, and perhaps leave with full pay."""
        body = validated(Report, request.data)
        return self.answer(work.report, body.turn, body.reason or "", body.leave)


class LeaveView(WorkView):
    @extend_schema(request=None, responses=WorkState)
    def post(self, request: Request) -> Response:
        """Stop now, and get a code."""
        return self.answer(work.leave)


class WithdrawView(WorkView):
    @extend_schema(request=None, responses=WorkState)
    def post(self, request: Request) -> Response:
        """Have all of one's answers and messages deleted for good. The pay stays."""
        return self.answer(work.withdraw)
