"""The chance that the report's test shows a true difference, at one look or at five."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import nctdtr, ndtr, ndtri, stdtrit

from evaluation.intervals import MIN_UNITS
from evaluation.sequential import FUTILITY, LOOKS, level_at

_NODES, _WEIGHTS = leggauss(32)
_FEW, _SURE = 30, 30  # from these degrees of freedom, or this signal, the noncentral t is taken to be normal
_REACH = 7  # standard deviations, beyond which no study goes


@dataclass(frozen=True)
class Chances:
    power: float
    decided: tuple[float, ...] = ()  # by each look before the last, either way


def fixed(signal: float, units: int, people: float, alpha: float) -> Chances:
    """`signal` is the difference over its standard error."""
    return Chances(float(ndtr(signal - _threshold(alpha, signal, units, people))))


def sequential(signal: float, units: int, people: float, alpha: float) -> Chances:
    """Armitage's recursion, with a drift and with giving up. Each look has a fifth more of the units and the people."""
    drift = signal / math.sqrt(LOOKS)
    sums, density, power, decided = np.zeros(1), np.ones(1), 0.0, []
    for look in range(1, LOOKS + 1):
        root, seen = math.sqrt(look), (units * look / LOOKS, people * look / LOOKS)
        levels = level_at(look, alpha), float(2 * ndtr(-FUTILITY.get(look, 0)))
        edge, futile = (root * _threshold(level, drift * root, *seen) for level in levels)
        futile = 0 if look not in FUTILITY or math.isinf(futile) else min(max(futile, 0), edge)
        power += float(density @ ndtr(sums + drift - edge))
        ends = np.clip([-edge, -futile, futile, edge], drift * look - _REACH * root, drift * look + _REACH * root)
        low, half = ends[::2, None], (ends[1::2, None] - ends[::2, None]) / 2
        inside = (low + half * (_NODES + 1)).ravel()
        steps = np.exp(-((inside[:, None] - sums - drift) ** 2) / 2) / math.sqrt(2 * math.pi)
        sums, density = inside, (half * _WEIGHTS).ravel() * (steps @ density)
        decided.append(max(0, 1 - float(density.sum())))
    return Chances(min(power, 1), tuple(decided[:-1]))


def _threshold(level: float, signal: float, units: float, people: float) -> float:
    """The z that is passed as often as Student's bound is, whose standard error is only an estimate."""
    df = min(units, people) - 1
    if df < 1 or units < MIN_UNITS:
        return math.inf
    t = -float(stdtrit(df, level / 2))
    if df < _FEW and signal < _SURE and 1e-9 < (missed := float(nctdtr(df, signal, t))) < 1 - 1e-9:
        return signal + float(ndtri(missed))
    return signal - (signal - t * (1 - 1 / (4 * df))) / math.sqrt(1 + t**2 / (2 * df))
