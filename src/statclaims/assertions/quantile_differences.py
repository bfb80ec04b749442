"""Two simulations' q-quantiles, compared by counting rows up to the values of a pilot.

X's quantile is below Y's exactly when some t has P(X ≤ t) > q > P(Y ≤ t). The rows may choose t
freely: if the quantiles are in the other order, there is a fixed point between them, and
whichever side of it t falls on, one of the two counts would have misled at that point too.
"""

import math
from dataclasses import replace

import numpy as np

from statclaims.assertions.cdfs.grid import MOST_EDGES
from statclaims.assertions.probabilities import Chance
from statclaims.assertions.statistic import Estimate, Rows, State
from statclaims.assertions.targets import Targets
from statclaims.config import PROFILES, Profile, current
from statclaims.errors import UsageError
from statclaims.evidence import Verdict
from statclaims.rules import rounding
from statclaims.rules.decision import Constraints
from statclaims.rules.evalues import Bernoulli
from statclaims.rules.integers import Thresholds, get_tie_width, is_integer, subtract_exactly
from statclaims.rules.order_statistics import order_statistics
from statclaims.rules.summaries import Counts

PILOT_ROWS_PER_RESOLUTION = 8  # of each simulation; the gaps between them cost few rows to hold
WINDOW = 6  # standard errors of a pilot's rank, on each side of q. Missing it costs only a verdict
MAX_PILOT_VALUES = 2**25  # of each simulation: 270 MB


def pilot_rows(q: np.ndarray, resolution: np.ndarray | None) -> int:
    default = np.minimum(PROFILES[current().profile].share, np.minimum(q, 1 - q)) / 2
    return math.ceil(
        PILOT_ROWS_PER_RESOLUTION / np.min(default if resolution is None else resolution)
    )


def _get_half_window(q: np.ndarray, row_count: int) -> int:
    return min(math.ceil(WINDOW * (math.sqrt(row_count * np.max(q * (1 - q))) + 1)), row_count)


def validate_pilot_size(q: np.ndarray, row_count: int, component_count: int) -> None:
    edge_count = 4 * _get_half_window(q, row_count) * component_count
    if edge_count > MOST_EDGES or row_count * component_count > MAX_PILOT_VALUES:
        raise UsageError(
            f"Comparing the quantiles of {component_count:,} components needs more than "
            f"{MOST_EDGES:,} counts, or a pilot of more than {MAX_PILOT_VALUES:,} values. Use a "
            "coarser resolution or fewer components."
        )


class Overlap:
    """E-values for how far two shares both lie beyond q and 1 − q. Exact."""

    def __init__(
        self, count: int, hits: np.ndarray, q: np.ndarray, step: np.ndarray, estimate: np.ndarray
    ) -> None:
        self.count, self.estimate = count, estimate
        self.parts = [
            (Bernoulli(count, hits[0], step), q),
            (Bernoulli(count, hits[1], step), 1 - q),
        ]

    def spread(self, null: np.ndarray) -> np.ndarray:
        return np.minimum(*(part.spread(q + null) for part, q in self.parts))

    def log_e(self, null: np.ndarray, side: np.ndarray, pick: np.ndarray) -> np.ndarray:
        each = (part.log_e(q[pick] + null, side, pick) for part, q in self.parts)
        return np.minimum(*each) - math.log(2)


class QuantileDifference(Chance):
    """Its hits are each simulation's rows up to each edge, and then those below it."""

    def __init__(self, targets: Targets, profile: Profile, q: np.ndarray, pilot: Rows) -> None:
        super().__init__(targets, profile)
        self.q, self.eps = q[self.component_of], rounding.epsilon(*(x.dtype for x in pilot))
        self.resolve(self.q, 0.5)
        count = pilot[0].shape[1]
        half, self.integer_rows = _get_half_window(q, count), is_integer(*pilot)
        ranks = ((q * count).astype(int)[:, None] + np.arange(-half, half)).clip(0, count - 1)
        near = [np.take_along_axis(np.sort(x), ranks, 1) for x in pilot]
        # NumPy would join int64 and uint64 as float64. Any edges are valid, so some may wrap.
        is_unsigned = self.integer_rows and any(x.dtype == np.uint64 for x in pilot)
        dtype = np.uint64 if is_unsigned else np.int64 if self.integer_rows else np.float64
        if is_unsigned and min(x.min() for x in near) < 0:
            dtype = np.int64
        edges = np.tile(np.sort(np.hstack([x.astype(dtype) for x in near])), 2)
        width = rounding.tie_width(edges.astype(float))
        if any(map(is_integer, pilot)):
            width = get_tie_width(edges, integer_rows=self.integer_rows)
        self.events = Thresholds(edges, np.repeat([True, False], edges.shape[1] // 2), width)
        self.thresholds = self.events.floats
        # For each constraint, the simulation whose quantile the counts may show to be the lower.
        self.lower = ((self.side > 0) == self.strict).astype(int)

    def summarise(self, rows: Rows) -> Counts:
        hits = np.array([self.events.count_rows(np.sort(x)) for x in rows])
        return Counts(rows[0].shape[1], hits.reshape(2, self.size, 2, -1))

    def constraints(self, summary: Counts) -> Constraints:
        count, j, every = summary.count, self.component_of, np.arange(len(self.side))
        lower, over = summary.hits[self.lower, j], count - summary.hits[1 - self.lower, j, 0]
        levels = np.array([self.q, 1 - self.q])[..., None]

        def at_best_edge(hits: np.ndarray, side: int) -> Overlap:
            gaps = (side * (hits / count - levels)).min(axis=0)
            best = gaps.argmax(axis=1)
            estimate = side * gaps[every, best]
            return Overlap(count, hits[:, every, best], self.q, self.resolution, estimate)

        apart = at_best_edge(np.array([lower[:, 0], over]), 1)  # the lower one is strictly lower
        close = at_best_edge(np.array([lower[:, 1], over]), -1)  # it is not, or not by much
        refuting, holding = (close, apart) if self.strict else (apart, close)
        side = np.full(len(j), 1.0 if self.strict else -1.0)
        return Constraints(refuting, side, self.target, self.resolution, holding=holding)

    def reached(self, state: State, planned: float) -> np.ndarray:
        c = state.constraints
        assert c.holding is not None
        return super().reached(state._replace(constraints=replace(c, evalues=c.holding)), planned)

    def averaged(self, rows: Rows, first: Rows) -> np.ndarray:
        return np.vstack([x <= self.thresholds[:, [self.thresholds.shape[1] // 4]] for x in rows])

    def _order_statistics(self, state: State) -> list[np.ndarray]:
        """Return each simulation's. Integers are measured from a common origin, to stay exact."""
        k, level = self.size, state.test.refute_level + math.log(2)
        samples = list(map(np.hstack, zip(*state.first_rows(), strict=True)))
        if is_integer(*samples):
            ranks = (self.q[:k, None] * samples[0].shape[1]).astype(int)
            origin = np.take_along_axis(np.sort(samples[0]), ranks, 1)
            samples = [subtract_exactly(x, origin) for x in samples]
        return [order_statistics(x, self.q[:k], self.resolution[:k], level) for x in samples]

    def rounding_doubt(self, state: State, counterexample: object) -> str | None:
        if self.integer_rows:
            return None
        x, y = (found[1, self.component_of] for found in self._order_statistics(state))
        miss, width = (
            abs(x - y),
            np.maximum(*(rounding.doubtful_width(v, self.eps) for v in (x, y))),
        )
        narrowed = rounding.is_narrowed(x, y) | rounding.is_narrowed(y, x)
        doubtful = narrowed | ((miss > rounding.tie_width(y)) & (miss <= width))
        if self.targets.resolution is not None or not doubtful[state.test.broken].all():
            return None
        return (
            f"The quantiles differ by {miss[state.test.broken].max():.2g}, which may be mere "
            "rounding. If it is, round both alike. If it matters, give resolution=."
        )

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        x, y = self._order_statistics(state)
        low, value, high = np.where(x == y[::-1], 0, x - y[::-1])  # infinite ones may be equal
        found = self.reconciled(state, value, low, high)
        if self.strict:  # a shared atom refutes a strict claim, with a difference of 0
            tied = state.test.broken & (value == 0)
            found.low[tied], found.high[tied] = low[tied], high[tied]
        return found._replace(value=np.clip(value, found.low, found.high))
