"""What the user says about a file that does not use our names."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from evaluation.formats import limits, values
from evaluation.formats.faults import shown
from evaluation.formats.table import columns
from evaluation.records import InputError
from evaluation.spelling import did_you_mean


@dataclass(frozen=True)
class Mapping:
    meanings: tuple[tuple[str, str], ...] = ()  # a column's name in the file, and ours or IGNORED
    bot: str | None = None  # of each conversation that names none

    @classmethod
    def parse(cls, renamed: Iterable[str] = (), ignored: Iterable[str] = (), bot: str | None = None) -> Self:
        """Each of `renamed` is like `reply=Response`."""
        pairs = sorted({*map(_renaming, renamed), *((name.strip(), columns.IGNORED) for name in ignored)})
        if len(pairs) > limits.COLUMNS:
            raise InputError(f"more than {limits.COLUMNS:,} columns are mapped")
        for name, meaning in pairs:
            if not name:
                raise InputError("a column to ignore needs a name")
            if sum(other == name for other, _ in pairs) > 1:
                raise InputError(f"the column {shown(name)} is given two meanings")
            if meaning != columns.IGNORED and sum(other == meaning for _, other in pairs) > 1:
                raise InputError(f"two columns are given as {meaning}")
        return cls(tuple(pairs), values.name(bot and bot.strip(), "bot", limits.BOT_CHARACTERS))


AS_IT_IS = Mapping()


def _renaming(text: str) -> tuple[str, str]:
    meaning, _, name = (part.strip() for part in text.partition("="))
    if not name:
        raise InputError(f"a column is mapped like reply=Response, not {shown(text)}")
    if meaning.lower() not in columns.MEANINGS:
        hint = did_you_mean(meaning, columns.MEANINGS)
        if name.lower() in columns.MEANINGS:
            hint = f"; did you mean {name.lower()}={meaning}?"
        raise InputError(f"in {shown(text)}, the name before = should be one of {', '.join(columns.MEANINGS)}{hint}")
    return name, meaning.lower()
