"""How many labels, people, hours and money it takes to tell two bots apart. docs/planning.md has the method."""

from typing import Literal

Scale = Literal["majority", "mean"]
Protocol = Literal["contexts", "recorded", "chat"]
