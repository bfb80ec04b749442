"""`assert_quantile`: t is a q-quantile when P(X < t) ≤ q ≤ P(X ≤ t)."""

import numpy as np
from numpy.typing import ArrayLike

from statclaims.assertions.engine.checking import Check, decide
from statclaims.assertions.probabilities import Chance
from statclaims.assertions.quantile_differences import (
    QuantileDifference,
    pilot_rows,
    validate_pilot_size,
)
from statclaims.assertions.shapes import ShapeReader
from statclaims.assertions.statistic import Estimate, Rows, State, Statistic
from statclaims.assertions.targets import (
    Target,
    Targets,
    checked_resolution,
    finite_numbers,
    per_component,
)
from statclaims.config import Profile
from statclaims.errors import UsageError
from statclaims.evidence import Evidence, Verdict
from statclaims.rules import rounding
from statclaims.rules.decision import Constraints
from statclaims.rules.evalues import Bernoulli
from statclaims.rules.integers import (
    MAX_EXACT_FLOAT,
    Thresholds,
    get_tie_width,
    is_integer,
    widen_dtype,
)
from statclaims.rules.order_statistics import order_statistics
from statclaims.rules.summaries import Counts
from statclaims.simulation.narrow import as_numpy
from statclaims.simulation.views import Simulation

__tracebackhide__ = True


def assert_quantile(
    sim: Simulation,
    q: ArrayLike,
    *,
    equals: Target = None,
    at_least: Target = None,
    at_most: Target = None,
    above: Target = None,
    below: Target = None,
    resolution: ArrayLike | None = None,
) -> Evidence:
    """Assert something of the `q`-quantile of the rows. Exact, whatever the tails or ties.

    t is a q-quantile when P(X < t) ≤ q ≤ P(X ≤ t). `resolution` is in units of probability: by
    default half the profile's share, and at most half the way from `q` to 0 or 1. The estimate
    and interval are in the rows' units. See `assert_mean` for the rest.

    With another simulation as the target, the quantity is the difference of the two quantiles. A
    claim is then wrong by the resolution δ if, for some t, the two CDFs at t lie on the wrong
    sides of `q`, each by δ or more.

    Examples
    --------
    >>> import statclaims as sc
    >>> cauchy = sc.simulator(lambda rng, reps: rng.standard_cauchy(reps))
    >>> sc.assert_quantile(cauchy(), 0.75, equals=1).verdict
    'holds'
    """
    step = checked_resolution(resolution, below=1)
    targets = Targets.parse(step, equals, at_least, at_most, above, below)
    level = finite_numbers("q", q)
    if not ((level > 0) & (level < 1)).all():
        raise UsageError(f"q={q!r} must lie between 0 and 1. For an extreme, use assert_always.")

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
        given = targets.fitted(shape), profile, per_component("q", level, shape)
        if targets.rival is None:
            ends = [equals, at_least, above, equals, at_most, below]
            return Quantile(*given, rows[0], _get_integer_ends(ends, shape, rows[0]))
        return QuantileDifference(*given, rows)

    fields = {"q": level.tolist()}
    if targets.rival is None:
        return decide(Check("quantile", targets, [sim], "ordered", build, fields=fields))
    sims, pilot = [sim, targets.rival], pilot_rows(level, step)
    read = ShapeReader(sims, lambda size, shapes: validate_pilot_size(level, pilot, size))
    return decide(Check("quantile", targets, sims, read, build, pilot, fields=fields))


def _get_integer_ends(
    ends: list[Target], shape: tuple[int, ...], rows: np.ndarray
) -> np.ndarray | None:
    """Return each constraint's target before its rounding to float64, if all are integers."""
    arrays = [np.asarray(as_numpy(end)) for end in ends if end is not None]
    if not is_integer(rows, *arrays):
        return None
    values = [per_component("The target", end, shape).tolist() for end in arrays]
    return widen_dtype(np.array(values).ravel())


class Quantile(Chance):
    """Its hits are the rows up to each threshold, and those that are the target in their dtype."""

    def __init__(
        self,
        targets: Targets,
        profile: Profile,
        q: np.ndarray,
        first: np.ndarray,
        integer_ends: np.ndarray | None,
    ) -> None:
        super().__init__(targets, profile)
        self.q, self.eps = q[self.component_of], rounding.epsilon(first.dtype)
        self.resolve(self.q, 0.5)
        # "At least t" bounds P(X < t) and "at most t" P(X ≤ t); a strict claim takes the other.
        self.inclusive = (self.side < 0) != self.strict
        self.integer_rows, width = is_integer(first), rounding.tie_width(self.target)
        if self.integer_rows:
            width = get_tie_width(self.target, integer_rows=True)
        self.ends = self.target if integer_ends is None else integer_ends
        self.events = Thresholds(self.ends, self.inclusive, width)
        self.threshold = self.events.floats
        self.narrowed = rounding.rounded(self.target, self.eps)

    def summarise(self, rows: Rows) -> Counts:
        x, shape = rows[0], (-1, self.size, 1)
        hits = np.zeros((2, len(self.side)), int)
        x = widen_dtype(x)
        limits, nonempty = self.events.get_limits(x.dtype)
        hits[0] = (x <= limits.reshape(shape)).sum(axis=2).ravel() * nonempty
        if self.eps > rounding.EPS:
            hits[1] = (x == self.narrowed.reshape(shape)).sum(axis=2).ravel()
        return Counts(x.shape[1], hits)

    def constraints(self, summary: Counts) -> Constraints:
        count, (below, narrowed) = summary.count, summary.hits
        matched = narrowed == count  # a constant, which counts as the target itself
        evalues = Bernoulli(
            count, np.where(matched, count * self.inclusive, below), self.resolution
        )
        return Constraints(evalues, -self.side, self.q, self.resolution, premise=matched)

    def averaged(self, rows: Rows, first: Rows) -> np.ndarray:
        return rows[0] <= self.threshold[: self.size, None]

    def _order_statistics(self, state: State) -> np.ndarray:
        rows, k = np.hstack([rows[0] for rows in state.first_rows()]), self.size
        return order_statistics(rows, self.q[:k], self.resolution[:k], state.test.refute_level)

    def rounding_doubt(self, state: State, counterexample: object) -> str | None:
        value = self._order_statistics(state)[1, self.component_of]
        miss, width = abs(value - self.target), rounding.doubtful_width(self.target, self.eps)
        explicit = self.targets.resolution is not None
        doubtful = (miss > rounding.tie_width(self.target)) & (miss <= width) & (not explicit)
        doubtful |= rounding.is_narrowed(value, self.target)
        if self.integer_rows:  # only a float target can have been rounded
            is_rounded = not is_integer(self.ends) and not explicit
            doubtful = is_rounded & (abs(self.target) >= MAX_EXACT_FLOAT) & (miss <= width)
        if not doubtful[state.test.broken].all():
            return None
        return (
            f"It misses the target by {miss[state.test.broken].max():.2g}, which may be mere "
            "rounding. If it is, claim a range with at_least= and at_most=. If an error of that "
            "size matters, give resolution=, or test the probability of the rows up to the target."
        )

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        low, value, high = self._order_statistics(state)
        found = self.reconciled(state, value, low, high)
        if self.strict:  # an atom at the target refutes a strict claim without lying beyond it
            at_target = state.test.broken & (value == self.target)
            found.low[at_target], found.high[at_target] = low[at_target], high[at_target]
        return found._replace(value=np.clip(value, found.low, found.high))
