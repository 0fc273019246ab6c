"""Estimates with 95% intervals. With nothing to estimate from, every figure is NaN."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist, fmean

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    n: int
    """The number of questions behind it."""

    count: float
    """The sum of their values: for a rate, its numerator."""

    def percent(self) -> str:
        """A rate in words."""
        if not self.n:
            return "undefined (no questions)"
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%}; {self.count:.0f} of {self.n})"

    def points(self) -> str:
        """A difference of rates in words."""
        if not self.n:
            return "undefined (no questions)"
        value, low, high = (100 * x for x in (self.value, self.low, self.high))
        return f"{value:+.1f} points ({low:+.1f} to {high:+.1f}; n = {self.n})"


MIN_QUESTIONS = 20
"""Fewer questions than this support no conclusion."""

UNDEFINED = Estimate(math.nan, math.nan, math.nan, 0, 0)


def proportion(values: Iterable[float]) -> Estimate:
    """The share of ones, with Wilson's score interval."""
    values = list(values)
    if not values:
        return UNDEFINED
    n, p = len(values), fmean(values)
    centre = (p + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half = _Z * math.sqrt(p * (1 - p) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return Estimate(
        p, min(p, max(0, centre - half)), max(p, min(1, centre + half)), n, math.fsum(values)
    )


def paired_difference(differences: Iterable[float]) -> Estimate:
    """The difference of two rates on the same questions, from each question's -1, 0 or 1.

    The interval is Bonett and Price's adjusted Wald interval, which keeps a width even when no
    question differs.
    """
    differences = list(differences)
    if not differences:
        return UNDEFINED
    n = len(differences)
    up = (math.fsum(max(d, 0) for d in differences) + 1) / (n + 2)
    down = (math.fsum(max(-d, 0) for d in differences) + 1) / (n + 2)
    half = _Z * math.sqrt((up + down - (up - down) ** 2) / (n + 2))
    low, high = max(-1, up - down - half), min(1, up - down + half)
    return Estimate(fmean(differences), low, high, n, math.fsum(differences))


def mean(values: Iterable[float]) -> Estimate:
    """The mean, with Student's t interval. One value has no interval."""
    from scipy.special import stdtrit

    values = list(values)
    if not values:
        return UNDEFINED
    n, centre = len(values), fmean(values)
    spread = math.dist(values, [centre] * n) / math.sqrt(n * (n - 1)) if n > 1 else math.nan
    half = float(stdtrit(n - 1, 0.975)) * spread
    return Estimate(centre, centre - half, centre + half, n, math.fsum(values))
