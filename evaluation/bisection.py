from collections.abc import Callable


def narrowed(is_too_low: Callable[[float], bool], low: float, high: float, steps: int = 40) -> tuple[float, float]:
    """The two ends of the range that holds the answer, after halving it so many times."""
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if is_too_low(middle) else (low, middle)
    return low, high
