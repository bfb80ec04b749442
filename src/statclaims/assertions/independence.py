"""`assert_independent`: no event about one output is correlated with an event about the other."""

import math
from typing import NamedTuple

import numpy as np

from statclaims.assertions.engine.checking import Check, decide
from statclaims.assertions.shapes import ShapeReader
from statclaims.assertions.statistic import (
    COARSEST_SHARE,
    Estimate,
    Obstacle,
    Rows,
    State,
    Statistic,
    worst_constraint,
)
from statclaims.assertions.targets import Targets, checked_resolution
from statclaims.assertions.unbounded import CONSTANT_PATIENCE
from statclaims.assertions.variances import require_same_rows
from statclaims.config import Profile, current
from statclaims.errors import UsageError
from statclaims.evidence import Evidence, Verdict
from statclaims.rules import rounding
from statclaims.rules.association import EventCorrelation
from statclaims.rules.decision import Constraints, reconcile
from statclaims.rules.integers import MAX_TIE_WIDTH, is_integer, widen_dtype
from statclaims.rules.summaries import Counts
from statclaims.simulation.outputs import Outputs
from statclaims.simulation.values import as_numbers, parts
from statclaims.simulation.views import Simulation

__tracebackhide__ = True

# Where each output is cut. Rarer events would cost more rows than all of these do.
LEVELS = np.array([1, 2, 4, 6, 8, 10, 12, 14, 15]) / 16
PILOT_ROWS = 1536
# An event and its complement each need so many of the pilot's rows, or this share of them. So the
# short pilot of a budget keeps only the events that its rows can judge, down to the quartiles.
FEWEST_HITS, AMPLE_SHARE = 64, 0.2
MOST_PAIRS = 400  # of components; each has some 900 constraints


def assert_independent(
    x: Simulation, y: Simulation, *, resolution: float | None = None
) -> Evidence:
    """Assert that two outputs of one simulation are independent. Exact; see `assert_mean`.

    A pilot cuts each output at its eighths, and at 1/16 and 15/16. The events are that it lies
    below a cut, between two neighbouring cuts, or in a central range. The quantity is the largest
    correlation, of either sign, between an event about `x` and one about `y`. So it sees
    dependence that has no correlation, unless that is finer than the cuts. For vector rows, it
    takes each component of `x` with each of `y`.

    Parameters
    ----------
    resolution : float, optional
        The largest such correlation that may go unnoticed: by default, the profile's share.

    Examples
    --------
    >>> import statclaims as sc
    >>> z = sc.simulator(lambda rng, reps: rng.normal(size=reps))()
    >>> sc.assert_independent(abs(z), z > 0).verdict
    'holds'
    """
    zero = np.array(0.0)
    targets = Targets("equals", zero, zero, checked_resolution(resolution, below=1))
    require_same_rows(x, y)

    def numbers(outputs: Outputs, sim: Simulation) -> np.ndarray:
        """Vectors become a column and a row, which broadcast to every pair of components."""
        rows = as_numbers(outputs, sim)
        rows = parts(rows) if rows.dtype.kind == "c" else rows
        return rows if rows.ndim == 1 else rows.reshape(len(rows), -1, *[1] * (sim is x))

    def validate_pair_count(pair_count: int, shapes: list[tuple[int, ...]]) -> None:
        if pair_count > MOST_PAIRS:
            raise UsageError(
                f"{x} and {y} have {pair_count:,} pairs of components, over the limit of "
                f"{MOST_PAIRS}. Pick some, as in sim[:, :5]."
            )

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
        return Independence(targets.fitted(shape), profile, rows)

    read = ShapeReader([x, y], validate_pair_count, numbers)
    return decide(Check("independence", targets, [x, y], read, build, PILOT_ROWS))


class Events(NamedTuple):
    """Of one component. Bin i holds the values that are above just i of the cuts."""

    cuts: np.ndarray
    bins: np.ndarray  # for each event, its first bin and the one after its last

    @classmethod
    def of(cls, pilot: np.ndarray, eps: float) -> Events:
        x = np.sort(widen_dtype(pilot))
        edges = np.unique(x[(LEVELS * len(x)).astype(int)])
        if is_integer(x):
            under, over = edges - (edges > np.iinfo(x.dtype).min), edges
        else:
            # An atom stays whole even if rounding has smeared it, and gets a bin of its own.
            size = np.nan_to_num(np.maximum(abs(edges), np.median(abs(x))), posinf=0)
            width = rounding.doubtful_ulps(eps) * rounding.EPS * size
            if (x == np.round(x)).all():  # whole numbers are distinct where the dtype holds them
                width = np.where(size * eps < 2, np.minimum(width, MAX_TIE_WIDTH), width)
            under, over = np.nextafter(edges - width, -np.inf), edges + width
        is_atom = x.searchsorted(over, "right") - x.searchsorted(under, "right") > 1
        apart = (under[1:] > over[:-1]) | is_integer(x)
        cuts = np.union1d(over[np.append(apart, True)], under[is_atom & np.append(True, apart)])

        last, middle = len(cuts) + 1, cuts.searchsorted(x[len(x) // 2])
        below = np.array([0, *x.searchsorted(cuts, "right"), len(x)])
        ranges = [(middle, middle + 1), *((0, i) for i in range(1, last))]
        ranges += [(i, j) for i in range(1, last) for j in (i + 1, last - i) if i < j < last]
        # By the ranks of the pilot's rows that it holds. An upper tail repeats a lower one.
        distinct: dict[tuple[int, int], tuple[int, int]] = {}
        for i, j in ranges:
            start, stop = below[i], below[j]
            distinct.setdefault((0, start) if stop == len(x) and start else (start, stop), (i, j))
        hits = np.array([min(stop - start, len(x) - stop + start) for start, stop in distinct])
        fewest = min(FEWEST_HITS, AMPLE_SHARE * len(x))
        keep = hits >= fewest if hits.max() >= fewest else [hits.argmax()]
        return cls(cuts, np.array(list(distinct.values()))[keep])

    def describe(self, name: str, first: int, stop: int) -> str:
        if is_integer(self.cuts):
            low, high = ([None, *self.cuts.tolist(), None][i] for i in (first, stop))
            if low is None or high is None:
                return f"{name} <= {high}" if low is None else f"{name} > {low}"
            return f"{name} = {high}" if high - low == 1 else f"{low} < {name} <= {high}"
        low, high = np.array([-np.inf, *self.cuts, np.inf])[[first, stop]]
        if not first or stop > len(self.cuts):
            return f"{name} > {low:.4g}" if first else f"{name} <= {high:.4g}"
        is_atom = f"{low:.4g}" == f"{high:.4g}" or low < 0 <= high < rounding.CANCELLED
        return f"{name} = {round(high, 12):.4g}" if is_atom else f"{low:.4g} < {name} <= {high:.4g}"


class Independence(Statistic):
    """The summary counts the rows in each pair of bins. Each pair of events has two constraints."""

    poolable = False

    def __init__(self, targets: Targets, profile: Profile, pilot: Rows) -> None:
        super().__init__(targets, profile)
        self.events = [[Events.of(x, rounding.epsilon(x.dtype)) for x in rows] for rows in pilot]
        self.least_chance = min(FEWEST_HITS / pilot[0].shape[1], AMPLE_SHARE)
        self.width = 1 + max(len(e.cuts) for events in self.events for e in events)
        self.cuts = []  # padded with a value that no row exceeds
        for dtype in (events[0].cuts.dtype for events in self.events):
            padding = np.inf if dtype.kind == "f" else np.iinfo(dtype).max
            self.cuts.append(np.full((self.size, self.width - 1, 1), padding, dtype))
        pairs = []
        for component, (x, y) in enumerate(zip(*self.events, strict=True)):
            self.cuts[0][component, : len(x.cuts), 0] = x.cuts
            self.cuts[1][component, : len(y.cuts), 0] = y.cuts
            i, j = np.indices((len(x.bins), len(y.bins))).reshape(2, -1)
            pairs.append([np.full(len(i), component), *x.bins[i].T, *y.bins[j].T])
        self.pairs = np.hstack(pairs)  # the component, and the two events' bins
        self.component_of = np.tile(self.pairs[0], 2)
        self.side = np.repeat([1.0, -1.0], self.pairs.shape[1])
        self.target, self.comparisons = np.zeros(len(self.side)), len(self.side)
        steps = (
            np.full(self.size, profile.share) if targets.resolution is None else targets.resolution
        )
        self.resolution = steps[self.component_of]
        # A little over the levels that the test will ask for, to refute and to hold.
        rates = current().false_fail_rate / self.comparisons, current().false_pass_rate
        self.levels = [1 - math.log(rate) for rate in rates]

    def _bins(self, rows: Rows) -> Rows:
        pairs = zip(rows, self.cuts, strict=True)
        return [(x[:, None] > cuts).view(np.uint8).sum(axis=1, dtype=np.uint8) for x, cuts in pairs]

    def summarise(self, rows: Rows) -> Counts:
        (x, y), width = self._bins(rows), self.width
        cells = (np.arange(self.size)[:, None] * width + x) * width + y
        hits = np.bincount(cells.ravel(), minlength=self.size * width**2)
        return Counts(cells.shape[1], hits.reshape(self.size, width, width))

    def averaged(self, rows: Rows, first: Rows) -> np.ndarray:
        x, y = (bins - (self.width - 1) / 2 for bins in self._bins(rows))
        return x * y

    def constraints(self, summary: Counts) -> Constraints:
        below = np.zeros((self.size, self.width + 1, self.width + 1), int)
        below[:, 1:, 1:] = summary.hits.cumsum(axis=1).cumsum(axis=2)
        k, x0, x1, y0, y1 = self.pairs
        both = below[k, x1, y1] - below[k, x0, y1] - below[k, x1, y0] + below[k, x0, y0]
        hits = [below[k, x1, -1] - below[k, x0, -1], below[k, -1, y1] - below[k, -1, y0], both]
        shares = np.hstack([hits, hits]) / summary.count
        refuting, holding = (
            EventCorrelation(summary.count, shares, self.resolution, most) for most in self.levels
        )
        return Constraints(refuting, self.side, self.target, self.resolution, holding=holding)

    def coarsest(self, state: State) -> np.ndarray:
        return np.full(len(self.side), COARSEST_SHARE)

    def reached(self, state: State, planned: float) -> np.ndarray:
        holding = state.constraints.holding
        assert isinstance(holding, EventCorrelation)
        return holding.reach(self.side, state.test.hold_level)

    def obstacle(self, state: State) -> Obstacle | None:
        found = state.constraints.evalues
        assert isinstance(found, EventCorrelation)
        if (found.p % 1).all() and (found.q % 1).all():
            return None
        return Obstacle(
            f"An output was constant in {state.kept:,} replications, so any dependence would lie "
            "in an event that they never showed. If it is always constant, use assert_always.",
            final=state.kept >= CONSTANT_PATIENCE,
        )

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        found, test = state.constraints.evalues, state.test
        assert isinstance(found, EventCorrelation)

        def largest(values: np.ndarray) -> np.ndarray:
            most = np.zeros(self.size)
            np.maximum.at(most, self.component_of, values)
            return most

        reach = found.reach(self.side, test.refute_level)
        broken = largest(test.broken) > 0
        low = reconcile(largest(-reach), np.zeros(self.size), -1, broken)
        value, high = largest(abs(found.estimate)), np.minimum(largest(reach), 1)
        worst = worst_constraint(state)
        k, x0, x1, y0, y1 = self.pairs[:, worst % self.pairs.shape[1]]
        note = (
            f"The events {self.events[0][k].describe('x', x0, x1)} and "
            f"{self.events[1][k].describe('y', y0, y1)} have the correlation "
            f"{found.estimate[worst]:.2g}, where x is the first output and y the second."
        )
        if not broken.any():
            left_out = f"With so few rows, it left out events rarer than {self.least_chance:.2g}."
            note = left_out if self.least_chance > LEVELS[0] else ""
        resolution = largest(np.maximum(test.met_at, self.resolution))
        return Estimate(value, low, high, resolution, int(k), note)
