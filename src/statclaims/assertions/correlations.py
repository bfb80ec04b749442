"""`assert_correlation`: Pearson's, from the means of three centred products."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statclaims.assertions.averages import as_floats, ulp_of
from statclaims.assertions.bounded import PILOT_ROWS
from statclaims.assertions.engine.checking import Check, decide
from statclaims.assertions.linearised import Linearised
from statclaims.assertions.statistic import COARSEST_SHARE, Estimate, Obstacle, Rows, State
from statclaims.assertions.targets import Targets, checked_resolution
from statclaims.assertions.unbounded import CONSTANT_PATIENCE, UnboundedMean
from statclaims.assertions.variances import (
    LEAST_SPREAD,
    about_pilot,
    centred,
    require_same_rows,
    steps,
)
from statclaims.config import Profile
from statclaims.evidence import Evidence, Verdict
from statclaims.rules import rounding
from statclaims.rules.comoments import CoMoments
from statclaims.rules.decision import Constraints
from statclaims.rules.summaries import Moments
from statclaims.simulation.views import Simulation

__tracebackhide__ = True

LARGEST_STEP = 0.05  # of the default resolution, which long tails would otherwise make useless
CLEAR_CORRELATION = 0.3  # three standard errors in a pilot


def assert_correlation(
    x: Simulation,
    y: Simulation,
    *,
    equals: ArrayLike | None = None,
    at_least: ArrayLike | None = None,
    at_most: ArrayLike | None = None,
    above: ArrayLike | None = None,
    below: ArrayLike | None = None,
    resolution: ArrayLike | None = None,
) -> Evidence:
    """Assert something of the correlation of two outputs of one simulation; see `assert_mean`.

    Its rates are nominal, and assume finite fourth moments. Vector rows are paired component by
    component. It is undecided if either output is constant.

    Examples
    --------
    >>> import statclaims as sc
    >>> z = sc.simulator(lambda rng, reps: rng.normal(size=(reps, 2)))()
    >>> sc.assert_correlation(z[:, 0], z[:, 0] + z[:, 1], equals=0.5**0.5).verdict
    'holds'
    """
    targets = Targets.parse(checked_resolution(resolution), equals, at_least, at_most, above, below)
    targets = targets.numeric().within(-1, 1, "a correlation")
    require_same_rows(x, y)

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Correlation:
        return Correlation(targets.fitted(shape), profile, rows)

    return decide(Check("correlation", targets, [x, y], "finite", build, PILOT_ROWS))


class Correlation(Linearised, UnboundedMean):
    """The terms are x², x·e and e², for centred rows in a pilot's units and e = y − slope·x.

    Any slope gives the same estimate. The pilot's loses no digits when the correlation is near 1.
    """

    def __init__(self, targets: Targets, profile: Profile, pilot: Rows) -> None:
        super().__init__(targets, profile, pilot)
        rows = as_floats(pilot)
        moments = [Moments.of(x) for x in rows]
        self.units = [np.where(m.sd > 0, m.sd, abs(m.mean) + (m.mean == 0)) for m in moments]
        x, y = self._scaled([x - m.mean[:, None] for x, m in zip(rows, moments, strict=True)])
        slope = (x * y).mean(axis=1)
        self.slope = np.where(abs(slope) > CLEAR_CORRELATION, slope, 0)

    def _scaled(self, rows: Rows) -> Rows:
        return [x / unit[:, None] for x, unit in zip(rows, self.units, strict=True)]

    def _products(self, deviations: Rows) -> np.ndarray:
        x, y = self._scaled(deviations)
        y -= self.slope[:, None] * x
        return np.array([x * x, x * y, y * y])

    def terms(self, rows: Rows) -> np.ndarray:
        return self._products([steps(x) for x in as_floats(rows)])

    def summarise(self, rows: Rows) -> Any:
        """The first and last terms carry the ulps of x and of y, in place of their own."""
        if rows[0].shape[1] < 2:
            return None
        rows = as_floats(rows)
        x, y = (ulp_of(x) / unit for x, unit in zip(rows, self.units, strict=True))
        return self.comoments(self._products(list(map(centred, rows))), np.array([x, x, y]))

    def averaged(self, rows: Rows, first: Rows) -> np.ndarray:
        return self._products(about_pilot(rows, first))[1]

    def _fit(self, summary: CoMoments) -> tuple[np.ndarray, ...]:
        """The slope of e on x, the variance that it leaves, and the variances of x and y."""
        xx, xe, ee = summary.each.mean
        rest = xe / xx
        left = np.maximum(ee - rest * xe, 0)
        return rest, left, xx, (self.slope + rest) ** 2 * xx + left

    def _rounding(self, summary: CoMoments) -> tuple[np.ndarray, np.ndarray]:
        """The correlation's own ulp, and whether both outputs vary by far more than rounding."""
        ulps, (*_, xx, yy) = summary.each.ulp, self._fit(summary)
        ulp = rounding.EPS + ulps[0] / np.sqrt(xx) + ulps[2] / np.sqrt(yy)
        varies = rounding.ULPS * ulp < LARGEST_STEP
        return np.where(varies, ulp, rounding.EPS), varies

    def tangent(self, summary: CoMoments) -> tuple[np.ndarray, np.ndarray]:
        rest, left, xx, yy = self._fit(summary)
        rho = np.clip((self.slope + rest) * np.sqrt(xx / yy), -1, 1)
        by_slope, by_left = left / yy / np.sqrt(xx) / np.sqrt(yy), -rho / 2 / yy
        by_xx = -by_left * left / xx - by_slope * rest + by_left * rest**2
        weights = np.array([by_xx, by_slope - 2 * by_left * rest, by_left])
        varies = self._rounding(summary)[1]
        return np.where(varies, rho, 0), np.where(varies, weights, 0)

    def linear(self, summary: CoMoments) -> Moments:
        m = super().linear(summary)
        root = np.maximum(m.root, LEAST_SPREAD * m.count**0.5 * (1 - m.mean**2))
        return replace(m, root=root, ulp=self._rounding(summary)[0])

    def constraints(self, summary: Any) -> Constraints:
        c = super().constraints(self.linear(summary))
        varies = self._rounding(summary)[1][self.component_of]
        step = c.resolution
        if self.targets.resolution is None:
            step = np.minimum(step, LARGEST_STEP)
        return replace(
            c,
            evalues=replace(c.evalues, resolution=step),  # type: ignore[type-var]
            resolution=step,
            may_hold=varies & c.may_hold,
            may_refute=varies & c.may_refute,
        )

    def coarsest(self, state: State) -> np.ndarray:
        return COARSEST_SHARE * np.minimum(self.linear(state.summary).sd, 1)[self.component_of]

    def reached(self, state: State, planned: float) -> np.ndarray:
        varies = self._rounding(state.summary)[1][self.component_of]
        return np.where(varies, super().reached(state, planned), np.inf)

    def obstacle(self, state: State) -> Obstacle | None:
        with np.errstate(all="ignore"):
            if self._rounding(state.summary)[1].all():
                return super().obstacle(state)
        return Obstacle(
            f"An output was constant in {state.kept:,} replications, or varied by little more "
            "than rounding, so it has no correlation. Use assert_covariance.",
            final=state.kept >= CONSTANT_PATIENCE,
        )

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        found, varies = super().estimate(state, verdict), self._rounding(state.summary)[1]
        low, high = found.low.clip(-1, 1), found.high.clip(-1, 1)
        return found._replace(value=np.where(varies, found.value, np.nan), low=low, high=high)
