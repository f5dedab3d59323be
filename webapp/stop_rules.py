"""When a campaign closes itself."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bots.specs import Settings
from webapp.marketplaces.presets import Amount

ON, OFF = (True, "true", "yes", "on"), (None, False, "false", "no", "off")


class StopRules(Settings):
    decided: bool = Field(False, description="Look five times, and stop labelling a bot once its SSA ranking is clear.")
    margin: float | None = Field(
        None, gt=0, le=50, description="Stop labelling a bot once its SSA is known to within this many points."
    )
    labels: int | None = Field(None, ge=1, le=10**9, description="Close after this many labels.")
    budget: Amount | None = Field(None, description="Promise no more pay than this in all. Fees come on top.")

    @property
    def needs_looks(self) -> bool:
        return self.decided or self.margin is not None


def _spelt_out(value: Any) -> Any:
    word = value.lower() if isinstance(value, str) else value
    return {} if word in OFF else {"decided": True} if word in ON else value


StopEarly = Annotated[StopRules, BeforeValidator(_spelt_out)]
