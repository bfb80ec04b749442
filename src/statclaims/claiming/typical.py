"""A claim's typical case, and the values along which each parameter is drawn.

Both come from its strategies with a fixed seed, so every run and command agrees on them.
"""

import math
import re
import sys
from bisect import bisect_left
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from statclaims.claiming.domain import Domain
from statclaims.reports.digits import NEGLIGIBLE
from statclaims.reports.wording import rounded
from statclaims.simulation.describing import describe

DRAWS = 24  # of each strategy
POINTS = 9  # along a number, at most
CHOICES = 5  # along anything else
WIDE_RATIO = 100  # a wider positive range is followed in equal ratios
LARGEST = 1e9  # beyond it and its inverse lie Hypothesis's edge cases, which are seldom typical


class Survey(NamedTuple):
    typical: dict[str, Any]
    drawn: list[dict[str, Any]]  # the simplest case first
    continuous: set[str]  # parameters that may also take the values between those drawn

    def along(self, name: str) -> list[Any]:
        values = [case[name] for case in self.drawn if name in case]
        return _spread(values, continuous=name in self.continuous)


def survey(domain: Domain) -> Survey:
    """The typical case is the first `@example`, or else the simplest case moved off its edges."""
    found = Survey({}, domain.draws(DRAWS), domain.continuous(DRAWS))
    for name in found.drawn[0]:
        found.typical[name] = _typical([case[name] for case in found.drawn], found.along(name))
    for address, expected in domain.examples()[:1]:
        if not expected:
            domain.replay(lambda given: found.typical.update(given.params), address)
    return found


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def distinct(values: list[Any]) -> list[Any]:
    """The first of those that a report would show alike."""
    firsts: dict[str, Any] = {}
    for value in values:
        firsts.setdefault(re.sub(r"\.0\b", "", rounded(describe(value))), value)
    return list(firsts.values())


def _typical(values: list[Any], spread: list[Any]) -> Any:
    simplest = values[0]
    if not all(map(is_number, spread)):
        # An empty list says as little as 0 does.
        return next((v for v in values if not isinstance(v, list | tuple) or v), simplest)
    inside = spread[0] < simplest < spread[-1] or (len(spread) < 3 and simplest in spread)
    if simplest and inside:
        return simplest
    return next(filter(None, spread[len(spread) // 2 :]), spread[0])


def _spread(values: list[Any], *, continuous: bool) -> list[Any]:
    """Numbers in rising order: those drawn, but round ones where floats fill a range."""
    if not all(map(is_number, values)):
        return distinct(values)[:CHOICES]
    with np.errstate(over="ignore"):  # a limit may be beyond float32
        usual, possible = (
            sorted({v for v in values if v == 0 or 1 / limit < abs(v) < limit})
            for limit in (LARGEST, 1 / NEGLIGIBLE)
        )
    # Unless they were listed, or the whole range lies out there.
    drawn = usual if len(usual) > 1 and len(possible) > POINTS else possible or values[:1]
    if len(drawn) <= POINTS:
        return drawn
    low, high = float(drawn[0]), float(drawn[-1])
    # A low end with many digits is no bound of the strategy, but a draw that fell near 0.
    by_ratios = 0 < WIDE_RATIO * low < high and float(f"{low:.2g}") == low
    even = np.geomspace(low, high, POINTS) if by_ratios else np.linspace(low, high, POINTS)
    spread: set[Any] = set()
    for x, step in zip(even, np.gradient(even), strict=True):
        place = max(bisect_left(drawn, x), 1)
        below, above = drawn[place - 1], drawn[min(place, len(drawn) - 1)]
        nearest = below if x - below < above - x else above
        if not continuous or type(nearest) is not float:
            spread.add(nearest)
        elif above - below < step:
            spread.add(_roundest(x, step / 4, low, high))
        elif all(abs(nearest - other) > step / 2 for other in spread):
            # A wide gap between the draws may be one in the domain.
            spread.add(_roundest(nearest, step / 50, low, high))
    return sorted(spread)


def _roundest(x: float, reach: float, low: float, high: float) -> float:
    """The number with the fewest digits within `reach` of x, from `low` to `high`."""
    low, high = max(x - reach, low), min(x + reach, high)
    fewest = -math.ceil(math.log10(reach)) - 1
    for digits in range(fewest, fewest + sys.float_info.dig):
        near = (round(float(value), digits) + 0.0 for value in (x, low, high))
        if fitting := [value for value in near if low <= value <= high]:
            return fitting[0]
    return float(x)
