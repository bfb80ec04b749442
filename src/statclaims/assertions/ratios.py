"""`assert_ratio`, and the statistic that rates share with it."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statclaims.assertions.averages import as_floats, ulp_of
from statclaims.assertions.bounded import PILOT_ROWS, Bounds
from statclaims.assertions.engine.checking import Check, decide
from statclaims.assertions.linearised import Linearised
from statclaims.assertions.statistic import (
    COARSEST_SHARE,
    Estimate,
    Obstacle,
    Rows,
    State,
    Statistic,
)
from statclaims.assertions.targets import Targets, checked_bounds, checked_resolution, per_component
from statclaims.assertions.unbounded import UnboundedMean, count_rows_to_exclude
from statclaims.config import Profile
from statclaims.evidence import Evidence, Verdict
from statclaims.rules import fieller, rounding
from statclaims.rules.comoments import CoMoments, select
from statclaims.rules.decision import Constraints
from statclaims.rules.evalues import Bounded, Unbounded
from statclaims.rules.fieller import Fieller, ratio_at
from statclaims.rules.summaries import Moments
from statclaims.simulation.views import Simulation

__tracebackhide__ = True

# A denominator that is small beside its noise would make the usual default resolution as large as
# the ratio. So it is at most this share of sd(a − r·b)/rms(b), and this share of the target.
LARGEST_SHARE, LARGEST_SHARE_OF_TARGET = 0.1, 0.25
# A slope's default resolution, and what a budget may make of it: that still tells 1/√n from 1/n.
LARGEST_SLOPE_STEP, COARSEST_SLOPE_STEP = 0.05, 0.25


def assert_ratio(
    a: Simulation,
    b: Simulation,
    *,
    equals: ArrayLike | None = None,
    at_least: ArrayLike | None = None,
    at_most: ArrayLike | None = None,
    above: ArrayLike | None = None,
    below: ArrayLike | None = None,
    resolution: ArrayLike | None = None,
    bounds: tuple[ArrayLike, ArrayLike] | None = None,
) -> Evidence:
    """Assert something of mean(a)/mean(b); see `assert_mean`.

    Outputs of one simulation are compared on the same draws. It is exact if both are boolean, or
    with `bounds` for both. It holds only once b's mean is shown not to be 0. If the bounds rule
    out negative rows, a mean of 0 makes the ratio infinite, which refutes any upper limit.

    Examples
    --------
    >>> import statclaims as sc
    >>> u = sc.simulator(lambda rng, reps: rng.random(reps))()
    >>> sc.assert_ratio(u**2, u, equals=2 / 3).verdict
    'holds'
    """
    targets = Targets.parse(checked_resolution(resolution), equals, at_least, at_most, above, below)
    targets, ends = targets.numeric(), checked_bounds(bounds)

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
        return ratio_of(targets.fitted(shape), profile, rows, bounds_of(rows, ends, shape))

    return decide(Check("ratio", targets, [a, b], "finite", build, PILOT_ROWS))


def bounds_of(
    rows: Rows, given: list[np.ndarray] | None, shape: tuple[int, ...]
) -> list[np.ndarray] | None:
    """For each component of this `shape`: those `given`, or those of events."""
    if given is None and all(x.dtype == bool for x in rows):
        given = [np.array(0.0), np.array(1.0)]
    return given and [per_component("bounds=", end, shape) for end in given]


def ratio_of(
    targets: Targets, profile: Profile, pilot: Rows, bounds: list[np.ndarray] | None, **rate: Any
) -> Ratio:
    if bounds is None:
        return UnboundedRatio(targets, profile, pilot, **rate)
    return BoundedRatio(targets, profile, pilot, bounds, **rate)


class Ratio(Linearised):
    """The ratio of two means, or with a `span` its logarithm divided by that: a rate.

    `pair` makes the numerators and denominators of the simulations' rows. The terms are
    a − reference·b and b, and for a rate also a, whose sign it needs too.
    """

    _latest: tuple[Fieller, np.ndarray] | None = None  # one look asks for it several times
    is_scale_relative = True

    def __init__(
        self,
        targets: Targets,
        profile: Profile,
        pilot: Rows,
        *,
        span: np.ndarray | None = None,
        pair: Callable[[Rows], Rows] = list,
    ) -> None:
        super().__init__(targets, profile, pilot)
        self.span, self.pair, self.every = span, pair, np.arange(self.size)
        a, b = as_floats(pair(pilot))
        ends = [ratio_at(end, span) for end in targets.ends]
        with np.errstate(all="ignore"):  # near the truth, no digits are lost if a follows b closely
            guess = np.nan_to_num(a.mean(axis=1) / b.mean(axis=1))
        self.reference = np.clip(guess, ends[0], ends[-1])

    def terms(self, rows: Rows) -> np.ndarray:
        a, b = as_floats(self.pair(rows))
        return np.array([a - self.reference[:, None] * b, b, a][: 2 if self.span is None else 3])

    def summarise(self, rows: Rows) -> Any:
        a, b = map(ulp_of, as_floats(self.pair(rows)))
        ulp = np.array([np.maximum(a, abs(self.reference) * b), b, a])
        terms = self.terms(rows)
        return self.comoments(terms, ulp[: len(terms)])

    def averaged(self, rows: Rows, first: Rows) -> np.ndarray:
        return self.terms(rows)[0]

    def _at_target(self, summary: CoMoments) -> tuple[Fieller, np.ndarray]:
        """With the end of each component's range that is nearest to its estimate."""
        if self._latest is None or self._latest[0].summary is not summary:
            found, ends = Fieller(summary, self.reference, self.span), self.targets.ends
            nearer_low = found.estimate < ends[0] / 2 + ends[-1] / 2
            self._latest = found, np.where(nearer_low, ends[0], ends[-1])
        return self._latest

    def tangent(self, summary: CoMoments) -> tuple[np.ndarray, np.ndarray]:
        found, target = self._at_target(summary)
        return found.estimate, found.weights(target, self.every) / found.scale(target, self.every)

    def event_scale(self, state: State) -> np.ndarray:
        found, target = self._at_target(state.summary)
        return found.scale(target, self.every)[self.component_of]

    def explicit_resolution(self, m: Moments) -> np.ndarray | None:
        # The rows' own ulps are over a denominator, which may still be far too small.
        return super().explicit_resolution(replace(m, ulp=np.spacing(abs(self.reference))))

    def _steps(self, summary: CoMoments, m: Moments) -> tuple[np.ndarray, np.ndarray]:
        """By component, the default resolution and the coarsest that a budget may make it."""
        usual = self.profile.share * m.sd
        if self.span is not None:
            coarsest = np.minimum(COARSEST_SHARE * m.sd, COARSEST_SLOPE_STEP)
            return np.minimum(usual, LARGEST_SLOPE_STEP), coarsest
        found, target = self._at_target(summary)
        spread = m.sd * found.size / np.hypot(found.size, summary.each.sd[1])
        size = np.where(target == 0, np.inf, abs(target))
        step = np.minimum(LARGEST_SHARE * spread, LARGEST_SHARE_OF_TARGET * size)
        return np.minimum(usual, step), COARSEST_SHARE * np.minimum(spread, size)

    def _resolution(self, summary: CoMoments, m: Moments, floor: Any = 0) -> np.ndarray:
        if (given := self.explicit_resolution(m)) is not None:
            return given
        return np.maximum(np.maximum(self._steps(summary, m)[0], floor), rounding.ULPS * m.ulp)

    def coarsest(self, state: State) -> np.ndarray:
        return self._steps(state.summary, self.linear(state.summary))[1][self.component_of]

    @abstractmethod
    def _log_e_of_sign(self, m: Moments) -> np.ndarray:
        """The evidence that each mean is not 0, and has the sign of its estimate."""

    def _signs(self, summary: CoMoments) -> tuple[np.ndarray, np.ndarray]:
        """By component, the evidence for the signs that are needed, and whether they clash."""
        each = summary.each
        shown = [self._log_e_of_sign(select(each, term)) for term in range(1, len(each.mean))]
        clash = (each.mean[1] < 0) != (each.mean[-1] < 0)
        return fieller.for_signs(np.min(shown, axis=0)), clash

    def _ceiling(self, summary: CoMoments) -> np.ndarray:
        shown, clash = self._signs(summary)
        return np.where(clash, -np.inf, shown)

    def reached(self, state: State, planned: float) -> np.ndarray:
        defined = self._ceiling(state.summary)[self.component_of] >= state.test.hold_level
        return np.where(defined, super().reached(state, planned), np.inf)

    def obstacle(self, state: State) -> Obstacle | None:
        shown, clash = self._signs(state.summary)
        known = shown >= state.test.hold_level
        if (clash & known).any():
            return Obstacle("The mean changes sign, so it has no rate.", final=True)
        if known.all():
            return super().obstacle(state)
        if self.span is None:
            what, cure = "The denominator's mean", "Compare the two with assert_mean"
        else:
            what, cure = "A mean", "Use values at which it is larger"
        return Obstacle(
            f"{what} may be 0, and then there is no {'ratio' if self.span is None else 'rate'}. "
            f"{cure}, or allow more replications.",
            final=False,
        )

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        found, means = super().estimate(state, verdict), state.summary.each.mean
        a, b = means[0] + self.reference * means[1], means[1]
        if self.span is not None:
            return found._replace(value=np.where(np.sign(b) * means[2] > 0, found.value, np.nan))
        if b.all():
            return found
        # No limit can be searched for from infinity, but a refutation has shown one.
        open_ = np.full(self.size, np.inf)
        undefined = self.reconciled(state, a / b, -open_, open_)._replace(resolution=open_)
        numbers = np.where(b == 0, undefined[:4], found[:4])
        note = "" if b[found.component] else "The denominator was 0 in every replication."
        return Estimate(*numbers, found.component, note)  # type: ignore[call-arg]


class UnboundedRatio(Ratio, UnboundedMean):
    def _log_e_of_sign(self, m: Moments) -> np.ndarray:
        # Rows of one sign settle it, but for an event too rare to have been seen.
        settled = ((m.low >= 0) | (m.high <= 0)) & (m.mean != 0)
        if settled.all():
            return np.full(self.size, np.inf)
        evalues = fieller.uncapped(m, self.profile.share * m.sd)
        return np.where(settled, np.inf, fieller.log_e_of_sign(evalues))

    def _count_event_rows(self, m: Moments) -> np.ndarray:
        """A numerator that is always 0 is judged as an event too, although the terms vary."""
        row_count, j = super()._count_event_rows(m), self.component_of
        if self.span is not None or self.targets.resolution is not None or self._latest is None:
            return row_count
        is_zero = abs(m.mean[j]) < rounding.CANCELLED * abs(self.reference[j])
        margin = -self.side * self.target * self._latest[0].size[j]
        return np.where(is_zero & (margin > 0), count_rows_to_exclude(margin), row_count)

    def constraints(self, summary: Any) -> Constraints:
        m = self.linear(summary)
        c, step = super().constraints(m), self._resolution(summary, m)[self.component_of]
        assert isinstance(c.evalues, Unbounded)
        evalues = fieller.UnboundedRatio(
            **vars(replace(c.evalues, resolution=np.minimum(step, c.evalues.resolution))),
            fieller=self._at_target(summary)[0],
            of=self.component_of,
            ceiling=self._ceiling(summary),
        )
        return replace(c, evalues=evalues, resolution=np.minimum(step, c.resolution))


class BoundedRatio(Ratio):
    def __init__(
        self, targets: Targets, profile: Profile, pilot: Rows, ends: list[np.ndarray], **rate: Any
    ) -> None:
        super().__init__(targets, profile, pilot, **rate)
        self.bounds = Bounds(ends, self.eps)
        self.ends = np.array([self.bounds.low, self.bounds.high])
        self.unsigned = self.ends[0] >= 0
        with np.errstate(all="ignore"):
            summary = self.summarise(pilot)
            found, target = self._at_target(summary)
            m = self.linear(summary)
            step = self._step(summary, m)
            self.caution = (m.sd * (m.sd / step) + step) * found.scale(target, self.every)

    def summarise(self, rows: Rows) -> Any:
        self.bounds.check(self.pair(rows))
        return super().summarise(rows)

    def _step(self, summary: CoMoments, m: Moments) -> np.ndarray:
        # Rows that hardly vary would ask for a resolution that no exact test can reach.
        target = self._at_target(summary)[1]
        size = np.where(target == 0, 1, abs(target)) if self.span is None else 1
        return self._resolution(summary, m, self.profile.finest_probability * size)

    def _log_e_of_sign(self, m: Moments) -> np.ndarray:
        shown = np.where(m.mean == 0, -np.inf, np.inf)
        if self.unsigned.all():
            return shown
        low, high = self.ends
        evalues = Bounded(m.count, m.mean, m.sd, low, high, high - low)
        return np.where(self.unsigned, shown, fieller.log_e_of_sign(evalues))

    def constraints(self, summary: Any) -> Constraints:
        m, j, ceiling = self.linear(summary), self.component_of, self._ceiling(summary)
        may_hold = ceiling > -np.inf
        if self.span is None:  # a ≤ r·b can be refuted even if b is always 0
            ceiling = np.where(self.unsigned, np.inf, ceiling)
        found = self._at_target(summary)[0]
        evalues = fieller.BoundedRatio(
            m.count, m.mean[j], found, j, ceiling, self.ends, self.caution
        )
        # Over a denominator near 0, the rows' own ulps would be larger than any target.
        slack = rounding.ULPS / 2 * np.minimum(m.ulp[j], np.spacing(1 + abs(self.target)))
        step = self._step(summary, m)[j]
        return Constraints(evalues, self.side, self.target, step, slack, may_hold[j])
