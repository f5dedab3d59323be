import json
from argparse import BooleanOptionalAction
from typing import Any

from django.core.management import CommandParser

from webapp import plan_text
from webapp.management.base import TurnmarkCommand, campaign_called, prepare_database
from webapp.plan_spec import PlanSpec
from webapp.queries.plans import plan_for
from webapp.queries.study import study_of
from webapp.spec import validated

METAVARS = {
    **dict.fromkeys(("difference", "baseline"), "POINTS"),
    **dict.fromkeys(("power", "fee"), "PERCENT"),
    "scale": "majority|mean",
    "protocol": "contexts|recorded|chat",
    "variances": "dbdc3|meena",
    "pilot": "SLUG",
    "pay_per_hour": "AMOUNT",
    "currency": "CODE",
}


class Command(TurnmarkCommand):
    help = "Gives the labels, time and money needed to detect an SSA difference."
    prepares_database = False  # only a pilot needs it

    def add_arguments(self, parser: CommandParser) -> None:
        for name, field in PlanSpec.model_fields.items():
            default = "" if field.is_required() or field.default is None else f" Default: {field.default}."
            takes: dict[str, Any] = {"metavar": METAVARS.get(name, "N"), "required": field.is_required()}
            if field.annotation is bool:
                takes = {"action": BooleanOptionalAction}
            parser.add_argument(f"--{name.replace('_', '-')}", help=f"{field.description}{default}", **takes)
        parser.add_argument("--format", choices=("text", "json"), default="text")

    def handle(self, *, format: str, **options: Any) -> None:
        spec = validated(PlanSpec, {name: options[name] for name in PlanSpec.model_fields if options[name] is not None})
        study = None
        if spec.pilot:
            prepare_database()
            study = study_of(campaign_called(spec.pilot))
        plan = plan_for(spec, study)
        self.stdout.write(json.dumps(plan, indent=2) if format == "json" else plan_text.as_text(plan))
