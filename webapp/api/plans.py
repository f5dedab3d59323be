from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from evaluation.records import InputError
from webapp.api.base import ResearcherView
from webapp.plan_spec import PlanSpec
from webapp.queries.campaigns import visible_to
from webapp.queries.study import study_of
from webapp.spec import validated


class PlanView(ResearcherView):
    @extend_schema(request=PlanSpec, responses=dict)
    def post(self, request: Request) -> Response:
        """The labels, people, hours and money that each design needs to detect a difference. It stores nothing."""
        from webapp.queries.plans import plan_for  # its quadratures make LAPACK set 32 MB aside

        spec, pilot = validated(PlanSpec, request.data), None
        if spec.pilot and not (pilot := visible_to(self.researcher).filter(slug=spec.pilot).first()):
            raise InputError(f"pilot: you have no campaign called {spec.pilot}.")
        return Response(plan_for(spec, study_of(pilot) if pilot else None))


routes = [path("plan/", PlanView.as_view())]
