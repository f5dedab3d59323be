"""A dialogue's flow in two dimensions, as coordinates for an SVG."""

from typing import Any

WIDTH, HEIGHT, MARGIN = 560, 340, 22
MOST_NUMBERED = 40


def flow_plot(detail: dict[str, Any], roles: list[str]) -> dict[str, Any] | None:
    """`path` has the context before the first message and after each; `predicted` has what was expected after each."""
    path, predicted = detail.get("path", []), detail.get("predicted", [])
    if not len(path) - 1 == len(predicted) == len(roles):  # the chat has gone on since it was scored
        return None
    xs, ys = zip(*path, *predicted, strict=True)
    # One scale for both axes, since distances and angles are what the score is made of.
    scale = min((WIDTH - 2 * MARGIN) / (max(xs) - min(xs) or 1), (HEIGHT - 2 * MARGIN) / (max(ys) - min(ys) or 1))

    def placed(point: list[float]) -> dict[str, str]:
        x, y = point[0] - (max(xs) + min(xs)) / 2, point[1] - (max(ys) + min(ys)) / 2
        return {"x": f"{WIDTH / 2 + scale * x:.1f}", "y": f"{HEIGHT / 2 - scale * y:.1f}"}

    steps = [
        {"role": role, "start": placed(start), "end": placed(end), "expected": placed(expected)}
        for role, start, end, expected in zip(roles, path, path[1:], predicted, strict=False)
    ]
    return {"width": WIDTH, "height": HEIGHT, "steps": steps, "numbered": len(steps) <= MOST_NUMBERED}
