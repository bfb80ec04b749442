"""The part of an assertion that differs by quantity: rows → summary → constraints → estimate."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from statclaims.assertions.targets import Targets
from statclaims.config import Profile
from statclaims.errors import SimulatorError
from statclaims.evidence import Verdict
from statclaims.rules.decision import Constraints, SequentialTest, limits, reconcile
from statclaims.rules.evalues import Bernoulli
from statclaims.rules.summaries import TINY

Rows = list[np.ndarray]  # one array for each simulation, of shape (components, count)

COARSEST_SHARE = 0.5  # of a standard deviation; a budget that resolves less decides nothing
LOOKS_WRONG_MISS = (
    1.5  # standard errors; one true claim in seven gets there, and pays a little more
)


class RowFault(SimulatorError):
    """A fault that a statistic finds in the rows. The engine adds whose rows they are."""


class Estimate(NamedTuple):
    """Flat arrays with one entry for each component, and the component that decided."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    resolution: np.ndarray
    component: int
    note: str = ""


class State(NamedTuple):
    """Where a run stands after a look at its rows."""

    summary: Any
    constraints: Constraints
    test: SequentialTest
    drawn: int
    kept: int
    # The rows that were kept whole, block by block: all of them, up to a few megabytes.
    first_rows: Callable[[], list[Rows]]


class Obstacle(NamedTuple):
    """What keeps a claim open, other than too few rows."""

    message: str
    final: bool  # more rows would not help


class Statistic(ABC):
    """Constraints come in the order of `Targets`: each component's lower end, then its upper."""

    exact = True
    fewest_rows = 0  # before any verdict; for forecasts
    shape: tuple[int, ...] | None = None  # of the quantity, if not that of a row
    unit = 1  # of the resolution, for a distance of 1 in what the constraints are about

    def __init__(self, targets: Targets, profile: Profile) -> None:
        self.targets, self.profile = targets, profile
        self.size = len(targets.ends[0])
        self.side = np.repeat(targets.sides, self.size)
        self.target = np.concatenate(targets.ends)
        self.comparisons = 2 * self.size  # among which `false_fail_rate` is split
        self.component_of = np.tile(np.arange(self.size), len(targets.ends))
        self.strict = targets.relation in ("above", "below")
        # Targets so near 0 or 1 that they need a finer resolution than the profile pays for.
        self.extreme = np.zeros(len(self.side), bool)

    @property
    def poolable(self) -> bool:
        """Whether cases can pool their misses, and ask for a finer default resolution."""
        return self.targets.resolution is None and not self.strict

    @abstractmethod
    def summarise(self, rows: Rows) -> Any:
        """A summary that merges with `+`, or None if these rows are too few for one."""

    @abstractmethod
    def constraints(self, summary: Any) -> Constraints: ...

    @abstractmethod
    def coarsest(self, state: State) -> np.ndarray:
        """For each constraint, the coarsest default resolution at which a budget lets it hold."""

    def counterexamples(self, rows: Rows) -> np.ndarray | None:
        """Flags for the values that refute the claim by themselves."""
        return None

    def with_counterexample(self, estimate: Estimate, component: int, value: Any) -> Estimate:
        """The estimate once a `value` has refuted the claim. Its note says what was wrong."""
        return estimate._replace(component=component, note="is a counterexample: ")

    def rounding_doubt(self, state: State, counterexample: tuple[int, Any] | None) -> str | None:
        """Why rounding might be all that refutes the claim, if it might."""
        return None

    def obstacle(self, state: State) -> Obstacle | None:
        return None

    def estimate_tails(self, state: State) -> None:  # noqa: B027
        """Update any assumption about the tails from the first rows of a long run."""

    def compute_miss(self, state: State) -> float:
        """Return the standard errors by which the rows are on the wrong side of the claim."""
        return state.constraints.compute_miss(True, int(self.component_of.max()) + 1)

    def find_extreme(self, state: State) -> np.ndarray:
        """Flag the constraints whose resolution is finer than the profile pays for."""
        return self.extreme

    def explain_cost(self, state: State, advice: str) -> str:
        """Say why the extreme constraints are too costly. `advice` gives a sufficient max_reps."""
        return (
            "The target is so near the end of its range that it needs a resolution of "
            f"{state.constraints.resolution[self.find_extreme(state)].min():.2g}. Outside a claim, "
            f"{advice}. Or give resolution={self.get_affordable_resolution(state):.2g}, if an "
            "error of that size may go unnoticed."
        )

    def get_affordable_resolution(self, state: State) -> float:
        return self.profile.finest_probability

    def averaged(self, rows: Rows, first: Rows) -> np.ndarray | None:
        """What each row adds to the estimate, if not itself. `first` are rows to centre by."""
        return None

    def earliest_verdict(self, level: float) -> float:
        """The rows before which its e-values cannot reach `level`."""
        return 0

    def count_full_rows(self, level: float) -> float:
        """Return `earliest_verdict` as it would be without a budget."""
        return 0

    def event_scale(self, state: State) -> np.ndarray | float:
        """By constraint, how large a row must be to count as 1 in the quantity's units."""
        return 1.0

    def pay_for(self, rows: float, level: float) -> None:  # noqa: B027
        """Allow for no rarer events than a budget of so many rows can show."""

    def reached(self, state: State, planned: float) -> np.ndarray:
        """For each constraint, how far beyond its target the quantity may still lie.

        It holds at that resolution. The bets may suit the `planned` rows, but not their values.
        """
        c, level = state.constraints, state.test.hold_level
        c = c.tuned(planned, level)
        return c.side * (c.target - limits(c, -c.side, np.arange(len(c.side)), level))

    def resolution_in_sd(self, state: State, estimate: Estimate) -> float | None:
        c, met_at = state.constraints, state.test.met_at
        sd = c.evalues.spread(c.target)
        if isinstance(c.evalues, Bernoulli):
            sd = np.sqrt(c.target * (1 - c.target))
        varies = sd > np.maximum(c.slack, TINY)
        shares = (np.where(met_at > 0, met_at, c.resolution) / sd)[varies]
        return float(f"{shares.max():.3g}") if shares.size and np.isfinite(shares.max()) else None

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        c, k = state.constraints, self.size
        # Each limit comes from the constraints that it would refute, where there are such.
        pick = np.concatenate([np.arange(k) + len(c.side) - k, np.arange(k)])
        ends = limits(c, np.repeat([-1.0, 1.0], k), pick, state.test.refute_level)
        return self.reconciled(state, c.evalues.estimate[:k], ends[:k], ends[k:])

    def reconciled(
        self, state: State, value: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> Estimate:
        test, k = state.test, self.size
        if self.targets.low is not None:
            high = reconcile(high, self.targets.low, 1, test.broken[:k])
        if self.targets.high is not None:
            low = reconcile(low, self.targets.high, -1, test.broken[-k:])
        resolution = np.where(test.met_at > 0, test.met_at, state.constraints.resolution)
        component = int(self.component_of[worst_constraint(state)])
        return Estimate(value, low, high, resolution.reshape(-1, k).max(axis=0), component)


def worst_constraint(state: State) -> int:
    """The one that misses by most standard errors, among those that decided the verdict."""
    test = state.test
    candidates = (test.broken, test.tied, test.met_at == 0, np.ones(1, bool))
    among = next(flags for flags in candidates if flags.any())
    return int(np.where(among, state.constraints.z_scores(), -np.inf).argmax())
