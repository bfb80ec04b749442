"""`assert_decreasing`, `assert_increasing` and `assert_rate`: how a mean follows a parameter."""

import math
from collections.abc import Mapping
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statclaims.assertions.averages import Average
from statclaims.assertions.bounded import PILOT_ROWS, BoundedMean
from statclaims.assertions.engine.checking import Check, decide
from statclaims.assertions.ratios import bounds_of, ratio_of
from statclaims.assertions.statistic import Rows, Statistic
from statclaims.assertions.targets import Targets, checked_bounds, checked_resolution
from statclaims.assertions.unbounded import UnboundedMean
from statclaims.config import Profile
from statclaims.errors import UsageError
from statclaims.evidence import Evidence
from statclaims.simulation.describing import describe
from statclaims.simulation.views import Simulation

__tracebackhide__ = True

Family = Mapping[Any, Simulation]


def assert_decreasing(
    sims: Family,
    *,
    resolution: ArrayLike | None = None,
    bounds: tuple[ArrayLike, ArrayLike] | None = None,
) -> Evidence:
    """Assert that the mean falls strictly, from each value of a parameter to the next larger.

    `sims` maps the values to simulations. Each pair of neighbours is a component of the evidence,
    and is judged as `assert_mean(later, below=earlier)` would judge it: so a tie is undecided. It
    is exact for boolean rows, or with `bounds`.

    Examples
    --------
    >>> import statclaims as sc
    >>> least = sc.simulator(lambda rng, reps, n: rng.random((reps, n)).min(axis=1))
    >>> sc.assert_decreasing({n: least(n=n) for n in (1, 2, 4)}).verdict
    'holds'
    """
    targets = Targets("below", None, np.array(0.0), checked_resolution(resolution))
    return decide(_trend(sims, targets, checked_bounds(bounds)))


def assert_increasing(
    sims: Family,
    *,
    resolution: ArrayLike | None = None,
    bounds: tuple[ArrayLike, ArrayLike] | None = None,
) -> Evidence:
    """Assert that the mean rises strictly with a parameter; see `assert_decreasing`.

    Examples
    --------
    >>> import statclaims as sc
    >>> u = sc.simulator(lambda rng, reps: rng.random(reps))()
    >>> sc.assert_increasing({t: u < t for t in (0.2, 0.5, 0.8)}).exact
    True
    """
    targets = Targets("above", np.array(0.0), None, checked_resolution(resolution))
    return decide(_trend(sims, targets, checked_bounds(bounds)))


def assert_rate(
    sims: Family,
    *,
    equals: ArrayLike | None = None,
    at_least: ArrayLike | None = None,
    at_most: ArrayLike | None = None,
    above: ArrayLike | None = None,
    below: ArrayLike | None = None,
    resolution: ArrayLike | None = None,
    bounds: tuple[ArrayLike, ArrayLike] | None = None,
) -> Evidence:
    """Assert something of the slope of log abs(mean) against log parameter: −1 for "like 1/n".

    `sims` maps positive values of the parameter to simulations. The slope between each pair of
    neighbours is a component of the evidence, and each must hold. It is undecided if the mean
    changes sign or may be 0. It is exact for boolean rows, or with `bounds`; see `assert_mean`.

    Examples
    --------
    >>> import statclaims as sc
    >>> mean = sc.simulator(lambda rng, reps, n: rng.normal(size=(reps, n)).mean(axis=1))
    >>> sc.assert_rate({n: abs(mean(n=n)) for n in (1, 4, 16)}, equals=-0.5).verdict
    'holds'
    """
    targets = Targets.parse(checked_resolution(resolution), equals, at_least, at_most, above, below)
    targets, ends, (grid, members) = targets.numeric(), checked_bounds(bounds), _sorted(sims)
    if grid[0] <= 0:
        raise UsageError(f"A rate takes logarithms of {list(grid)}, so they must be above 0.")
    spans = np.array([math.log(later / earlier) for earlier, later in pairwise(grid)])

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
        shape, span = (len(spans), *shape), spans.repeat(len(rows[0]))
        limits = bounds_of(rows, ends, shape)
        rate = ratio_of(targets.fitted(shape), profile, rows, limits, span=span, pair=neighbours)
        rate.shape = shape
        return rate

    return decide(
        Check("rate", targets, members, "finite", build, PILOT_ROWS, fields={"grid": grid})
    )


def _sorted(sims: Any) -> tuple[tuple[Any, ...], list[Simulation]]:
    keys = list(sims) if isinstance(sims, Mapping) else []
    if len(keys) < 2 or not all(isinstance(key, Real) and math.isfinite(key) for key in keys):
        raise UsageError(
            f"It needs a dict from two or more numbers to simulations, not {describe(sims)}. "
            "Write, say, {n: fit(n=n) for n in (10, 40, 160)}."
        )
    keys.sort()
    return tuple(np.array(key).item() for key in keys), [sims[key] for key in keys]


def _trend(sims: Family, targets: Targets, ends: list[np.ndarray] | None) -> Check:
    grid, members = _sorted(sims)

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
        shape = (len(grid) - 1, *shape)
        given, limits = (targets.fitted(shape), profile, rows), bounds_of(rows, ends, shape)
        trend = UnboundedTrend(*given) if limits is None else BoundedTrend(*given, limits)
        trend.shape = shape
        return trend

    return Check("trend", targets, members, "finite", build, PILOT_ROWS, fields={"grid": grid})


def neighbours(rows: Rows) -> Rows:
    """The later and the earlier of each pair, with the pairs as further components."""
    return [np.vstack(rows[1:]), np.vstack(rows[:-1])]


class _Trend(Average):
    def summarise(self, rows: Rows) -> Any:
        return super().summarise(neighbours(rows))

    def averaged(self, rows: Rows, first: Rows) -> np.ndarray | None:
        return super().averaged(neighbours(rows), first)


class UnboundedTrend(_Trend, UnboundedMean):
    pass


class BoundedTrend(_Trend, BoundedMean):
    pass
