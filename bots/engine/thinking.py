"""Telling a reasoning model's thinking from its answer."""

import re

OPEN, CLOSE = "<think>", "</think>"


def split_thinking(output: str, opened: bool | None = None) -> tuple[str, str | None]:
    """The answer and the thinking. `opened` says whether the prompt ended inside a thought; None if unknown."""
    if output.lstrip().startswith(OPEN):
        output, opened = output.lstrip().removeprefix(OPEN), True
    elif opened is None:
        # A closing tag alone at the end of a line means that the server's template wrote the opening one.
        opened = OPEN not in output and re.search(rf"{CLOSE}(\n|$)", output) is not None
    if not opened:
        return output, None
    thinking, _, answer = output.partition(CLOSE)
    return answer.lstrip(), thinking.strip() or None
