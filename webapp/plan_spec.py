"""What a plan is asked for. The command, the API and the form's panel all pass through this."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bots.specs import Settings
from evaluation.planning import Protocol, Scale
from webapp.marketplaces.presets import Amount
from webapp.spec import MOST_BOTS, Slug

USUAL_BASELINE = 70
LOWEST_SSA, HIGHEST_SSA = 2, 98


class PlanSpec(Settings):
    difference: float = Field(ge=0.1, le=50, description="The least difference in SSA to detect, in points.")
    baseline: float | None = Field(
        None, ge=LOWEST_SSA, le=HIGHEST_SSA, description="The weaker bot's SSA. Default: from the pilot, or else 70."
    )
    scale: Scale | None = Field(
        None, description="Of those two: the majority of five, or the mean vote. Default: majority, but mean for chat."
    )
    protocol: Protocol = Field("contexts", description="Fixed contexts, recorded chats, or live chats.")
    bots: int = Field(2, ge=2, le=MOST_BOTS, description="How many are compared, each with every other.")
    power: float = Field(80, ge=50, le=99, description="The chance of detecting the difference, in percent.")
    pool: int | None = Field(None, ge=1, le=1_000_000, description="The most raters that you can get.")
    available: int | None = Field(
        None, ge=1, le=10**9, description="The most contexts that you have, or recorded chats of each bot."
    )
    pilot: Slug | None = Field(None, description="A campaign whose labels give the variances.")
    variances: Literal["dbdc3", "meena"] = Field(
        "dbdc3", description="Where no pilot gives them: fitted to DBDC3's crowd, or like the Meena paper's."
    )
    mean_raters: int = Field(2, ge=1, le=5, description="Labels for each reply, in the designs with a mean vote.")
    items_per_participant: int = Field(50, ge=10, le=1_000_000, description="One person's share, with gold items.")
    conversations_per_participant: int = Field(3, ge=1, le=1000, description="Live chats that one person has.")
    turns: float = Field(10.5, ge=1, le=200, description="Labelled replies in a chat, on average.")
    onboarding: bool = Field(True, description="Count the time for the lesson and the test.")
    gold: bool = Field(True, description="Count the time for gold items.")
    pay_per_hour: Amount = Field("9.00", description="What participants earn.")
    fee: float = Field(33.3, ge=0, le=200, description="What the marketplace adds to pay, in percent, with any tax.")
    currency: str = Field("GBP", pattern=r"^[A-Z]{3}$", description="Three capitals, such as GBP or USD.")

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.baseline is not None and self.baseline + self.difference > HIGHEST_SSA:
            raise ValueError(f"baseline: with the difference it should come to at most {HIGHEST_SSA}")
        return self
