"""Bounds that stay valid when a study is looked at several times (Wang and Tsiatis 1987, with their 0.25).

At look k of 5, a difference is declared where |z| >= C (k / 5)^-0.25. C is set so that two equal bots cross a bound
at some look with probability alpha: 2.14 for 5%.
"""

from functools import cache

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import ndtr, ndtri

from evaluation.bisection import narrowed
from evaluation.study import Values

LOOKS = 5
SHAPE = 0.25
FUTILITY = {2: 0.3, 3: 0.8, 4: 1.3}  # below this |z|, going on would hardly ever show a difference


@cache
def _quadrature() -> tuple[Values, Values]:
    """On first use, since LAPACK then sets 32 MB aside."""
    return leggauss(48)


def _bound(constant: float, look: int) -> float:
    return constant * (look / LOOKS) ** -SHAPE


def false_alarm_chance(constant: float) -> float:
    """By Armitage's recursion on the density of the sum z sqrt(k), among studies that have not stopped."""
    nodes, weights = _quadrature()
    sums, density, chance = np.zeros(1), np.ones(1), 0.0
    for look in range(1, LOOKS + 1):
        edge = _bound(constant, look) * look**0.5
        chance += float(density @ (ndtr(sums - edge) + ndtr(-sums - edge)))
        inside = edge * nodes
        steps = np.exp(-((inside[:, None] - sums) ** 2) / 2) / np.sqrt(2 * np.pi)
        sums, density = inside, edge * weights * (steps @ density)
    return min(chance, 1)


@cache
def bound(look: int, alpha: float) -> float:
    """The |z| that shows a difference at that look."""
    _, high = narrowed(lambda constant: false_alarm_chance(constant) > alpha, 0, 10)
    return _bound(high, look)


def level_at(look: int, alpha: float) -> float:
    """The plain p-value that a look's bound stands for."""
    return float(2 * ndtr(-bound(look, alpha)))


def z_of(p: float) -> float:
    return float(-ndtri(max(p, 1e-300) / 2))


def repeated_p(p: float, look: int) -> float:
    """The least alpha at which a plain p-value crosses that look's bound (Jennison and Turnbull 2000, section 9.2)."""
    return max(p, false_alarm_chance(z_of(p) / _bound(1, look)))
