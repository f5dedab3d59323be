"""The scores that the Meena paper published, as an optional reference."""

from typing import NamedTuple

CITATION = "Adiwardana et al. 2020"


class Published(NamedTuple):
    """Whole percentages, each rounded on its own."""

    name: str
    sensibleness: int
    specificity: int
    ssa: int


_FIGURES = {
    "interactive": [
        Published("Human", 97, 75, 86),
        Published("Meena (full)", 87, 70, 79),
        Published("Meena (base)", 80, 64, 72),
        Published("Mitsuku", 72, 40, 56),
        Published("Cleverbot", 68, 45, 56),
        Published("DialoGPT", 57, 39, 48),
        Published("XiaoIce", 45, 17, 31),
    ],
    "static": [
        Published("Human", 94, 69, 82),
        Published("Meena (full)", 86, 70, 78),
        Published("Meena (base)", 81, 63, 72),
        Published("DialoGPT", 62, 39, 51),
        Published("Cleverbot", 59, 28, 44),
        Published("GenericBot", 70, 0, 35),
    ],
}


def published(protocol: str) -> tuple[str, list[Published]]:
    """The paper's matching evaluation and its figures. It lists recorded chats with its interactive results."""
    evaluation = "static" if protocol == "static" else "interactive"
    return evaluation, _FIGURES[evaluation]
