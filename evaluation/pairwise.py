from typing import Any

from evaluation.study import Study


def pairwise_results(study: Study) -> dict[str, Any] | None:
    return None
