"""`assert_probability` and `assert_always`: counts of events."""

import numpy as np
from numpy.typing import ArrayLike

from statclaims.assertions.bounded import PILOT_ROWS, BoundedMean
from statclaims.assertions.engine.checking import Check, decide
from statclaims.assertions.statistic import (
    COARSEST_SHARE,
    Estimate,
    RowFault,
    Rows,
    State,
    Statistic,
)
from statclaims.assertions.targets import Target, Targets, checked_resolution
from statclaims.config import Profile
from statclaims.evidence import Evidence, Verdict
from statclaims.rules import rounding
from statclaims.rules.decision import Constraints
from statclaims.rules.evalues import Bernoulli
from statclaims.rules.summaries import Counts
from statclaims.simulation.views import Simulation

__tracebackhide__ = True

ALWAYS_RESOLUTION = 1e-3  # the rarest event that a mean allows for, at the same 14,000 rows
COARSEST_CERTAINTY = 0.05  # for a target of 0 or 1, which has no standard deviation to go by


def assert_probability(
    sim: Simulation,
    *,
    equals: Target = None,
    at_least: Target = None,
    at_most: Target = None,
    above: Target = None,
    below: Target = None,
    resolution: ArrayLike | None = None,
) -> Evidence:
    """Assert something of the probability that a row is true (or 1). Exact; see `assert_mean`.

    The default resolution is the profile's share of √(p(1 − p)) at the target p: at most half
    the way to 0 or 1, and no finer than 5e-5 (1e-3 in the quick profile). A target that is nearer
    than that to 0 or 1 gets half its distance, and is undecided if that would take too long.

    Examples
    --------
    >>> import statclaims as sc
    >>> six = sc.simulator(lambda rng, reps: rng.integers(1, 7, reps) == 6)
    >>> sc.assert_probability(six(), equals=1 / 6).verdict
    'holds'
    """
    step = checked_resolution(resolution, below=1)
    targets = Targets.parse(step, equals, at_least, at_most, above, below)
    targets = targets.within(0, 1, "a probability")

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
        if targets.rival is None:
            return Probability(targets.fitted(shape), profile)
        bounds = [np.zeros(len(rows[0])), np.ones(len(rows[0]))]
        return BoundedMean(targets.fitted(shape), profile, rows, bounds)

    if targets.rival is None:
        return decide(Check("probability", targets, [sim], "events", build))
    return decide(Check("probability", targets, [sim, targets.rival], "events", build, PILOT_ROWS))


def assert_always(sim: Simulation, *, resolution: float | None = None) -> Evidence:
    """Assert that every row is true. One false row refutes it, and is shown with its outputs.

    A violation rate of `resolution` (1e-3 by default) is seen but for `false_pass_rate`.

    Examples
    --------
    >>> import statclaims as sc
    >>> x = sc.simulator(lambda rng, reps: rng.normal(size=reps))()
    >>> sc.assert_always(x.map(lambda x: x**2 >= 2 * x - 1.001)).verdict
    'holds'
    """
    targets = Targets.parse(checked_resolution(resolution, below=1), 1)

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
        return Always(targets.fitted(shape), profile._replace(finest_probability=ALWAYS_RESOLUTION))

    return decide(Check("always", targets, [sim], "events", build))


class Chance(Statistic):
    """Constraints on the chances `p` of some events, where `sd` scales the default resolution."""

    def resolve(self, p: np.ndarray, sd: np.ndarray | float) -> None:
        to_end, floor = np.minimum(p, 1 - p), self.profile.finest_probability
        certain = to_end <= rounding.ULPS * rounding.EPS * (p > 0.5)  # 1, but for rounding
        self._coarsest = np.where(
            certain, COARSEST_CERTAINTY, np.minimum(COARSEST_SHARE * sd, to_end)
        )
        if self.targets.resolution is not None:
            self.resolution = self.targets.resolution[self.component_of]
            return
        self.extreme = ~certain & (to_end < floor)
        usual = np.maximum(np.minimum(self.profile.share * sd, to_end / 2), floor)
        self.resolution = np.where(self.extreme, np.maximum(to_end / 2, 1e-200), usual)

    def coarsest(self, state: State) -> np.ndarray:
        return self._coarsest


class Probability(Chance):
    def __init__(self, targets: Targets, profile: Profile) -> None:
        super().__init__(targets, profile)
        self.resolve(self.target, np.sqrt(self.target * (1 - self.target)))

    def summarise(self, rows: Rows) -> Counts:
        events = rows[0]
        if events.dtype != bool and not np.isin(events, (0, 1)).all():
            raise RowFault("gave booleans at first, and then other numbers. Return floats.")
        hits = [np.count_nonzero(events)] if len(events) == 1 else events.sum(axis=1)
        return Counts(events.shape[1], np.asarray(hits)[self.component_of])

    def constraints(self, summary: Counts) -> Constraints:
        evalues = Bernoulli(summary.count, summary.hits, self.resolution)
        return Constraints(evalues, self.side, self.target, self.resolution)

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        found = super().estimate(state, verdict)
        return found._replace(low=found.low.clip(0, 1), high=found.high.clip(0, 1))


class Always(Probability):
    poolable = False

    def counterexamples(self, rows: Rows) -> np.ndarray:
        return ~rows[0]
