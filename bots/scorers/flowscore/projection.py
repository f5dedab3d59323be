"""A dialogue's flow, flattened for a plot."""

import torch
from torch import Tensor

DIGITS = 3


def flattened(actual: Tensor, predicted: Tensor) -> dict[str, list[list[float]]]:
    """The contexts and the predicted contexts on their first two principal axes, starting from the origin."""
    actual, predicted = actual.double(), predicted.double()  # [messages, width]
    path = torch.cat([torch.zeros_like(actual[:1]), actual.cumsum(0)])  # [messages + 1, width]
    points = torch.cat([path, path[:-1] + predicted])
    flat = points @ _axes(points - points.mean(0))  # [2 * messages + 1, 2]
    # An axis has no sign of its own. Fix one, so that a dialogue is always drawn the same way round.
    flat *= flat.gather(0, flat.abs().argmax(0, keepdim=True)).sign()
    rounded = (flat.round(decimals=DIGITS) + 0).tolist()  # adding turns -0.0 into 0.0
    return {"path": rounded[: len(path)], "predicted": rounded[len(path) :]}


def _axes(centred: Tensor) -> Tensor:
    """From [points, width] to [width, 2], by way of the smaller of the two Gram matrices."""
    if len(centred) >= centred.shape[1]:
        return torch.linalg.eigh(centred.T @ centred).eigenvectors[:, [-1, -2]]
    shares = torch.linalg.eigh(centred @ centred.T).eigenvectors[:, [-1, -2]]  # [points, 2]
    return torch.linalg.qr(centred.T @ shares).Q
