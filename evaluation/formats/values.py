"""Single values, as JSON and tables give them: names, yes or no, numbers, and free-form data."""

import math
import re
from typing import Any

from evaluation.formats import limits
from evaluation.formats.faults import shown
from evaluation.records import InputError, storable

NUMBER = re.compile(r"[+-]?([0-9]{1,30}([.,][0-9]{0,30})?|[.,][0-9]{1,30})([eE][+-]?[0-9]{1,3})?")
EXACT = 2**53  # a float holds every whole number below this
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
YES_OR_NO = {
    **dict.fromkeys(["1", "1.0", "1,0", "1.00", "1,00", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "0.00", "0,00", "false", "f", "no", "n"], False),
    # Excel writes TRUE and FALSE in its own language.
    **dict.fromkeys(["wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], True),
    **dict.fromkeys(["falsch", "faux", "falso", "onwaar"], False),
}


def missing(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))  # NaN is how pandas says "no value"


def name(value: object, field: str, longest: int = limits.NAME_CHARACTERS) -> str | None:
    if missing(value):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT:
        value = int(value)  # pandas turns a column of whole numbers into floats if it has a gap
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InputError(f"'{field}' must be text or a whole number, not {shown(value)}")
    text = storable(str(value))
    if len(text) > longest:
        raise InputError(f"'{field}' is longer than {longest} characters")
    return text


def yes_or_no(value: object, field: str) -> bool:
    if isinstance(value, int | float) and value in (0, 1):
        return bool(value)
    if isinstance(value, str) and (answer := YES_OR_NO.get(value.strip().lower())) is not None:
        return answer
    raise InputError(f"'{field}' must be 1 or 0, true or false, or yes or no, not {shown(value)}")


def number(value: object, field: str, decimal_comma: bool = False) -> int | float:
    if isinstance(value, str) and NUMBER.fullmatch(text := value.strip()):
        if _THOUSANDS.fullmatch(text) and not decimal_comma:
            either = f"{text.replace(',', '.')} or {text.replace(',', '')}"
            raise InputError(f"'{field}' is {text}, which is ambiguous; write {either}")
        value = int(text) if text.lstrip("+-").isdigit() else float(text.replace(",", "."))
    if not isinstance(value, int | float):
        raise InputError(f"'{field}' must be a number, not {shown(value)}")
    if not abs(value) < EXACT:
        raise InputError(f"'{field}' is too large a number")
    return int(value) if isinstance(value, bool) else value


def free_form(value: Any, depth: int = 0) -> Any:
    """A copy of any JSON value that both databases can store."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, float) and math.isinf(value):
        raise InputError("a number is infinite or too large; use null for a missing value")
    if value is None or isinstance(value, int | float):
        return None if missing(value) else value
    if depth >= limits.NESTING:
        raise InputError(f"values are nested more than {limits.NESTING} deep")
    if isinstance(value, dict):
        return {storable(str(key)): free_form(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [free_form(item, depth + 1) for item in value]
    raise InputError(f"{shown(value)} is not text, a number, a list or an object")
