"""Two CDFs, compared by a probability at each edge of a fine grid.

For each component and edge e there are two constraints, on P(X ≤ e) from below and on P(X < e)
from above; a stochastic order has one of them. To hold, each must also cover the cell up to the
next edge.
"""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from statclaims.assertions.cdfs.directions import Directions
from statclaims.assertions.cdfs.tables import Tables
from statclaims.assertions.statistic import (
    COARSEST_SHARE,
    Estimate,
    Rows,
    State,
    Statistic,
    worst_constraint,
)
from statclaims.assertions.targets import Targets
from statclaims.config import Profile
from statclaims.errors import UsageError
from statclaims.evidence import Verdict
from statclaims.rules import rounding
from statclaims.rules.decision import Constraints, limits, reconcile
from statclaims.rules.evalues import hoeffding_radius
from statclaims.rules.integers import Thresholds, format_value, is_integer, subtract_exactly
from statclaims.rules.summaries import Counts

CELLS_PER_RESOLUTION = 16  # a cell's mass comes off the resolution, which costs an eighth more rows
# Wider rows take cells this many times coarser, which costs some rows and saves much memory.
NARROW_ROW, COARSER_CELLS = 16, 4
MOST_EDGES = 2**21  # about 100 MB of constraints
BOTH_SIDES = (1.0, -1.0)


class Agreement(NamedTuple):
    """What is claimed of two CDFs."""

    resolution: float
    explicit: bool  # whether the resolution was given
    within: float  # the gap that is allowed
    sides: tuple[float, ...]  # 1 if the rows' CDF is at least the reference's, and −1 if at most

    @property
    def exact(self) -> bool:
        """Whether the two laws are claimed to be one."""
        return self.sides == BOTH_SIDES and not self.within

    def targets(self, size: int) -> Targets:
        high, step = np.full(size, self.within), np.full(size, self.resolution)
        relation, low = ("equals", high) if self.exact else ("within", None)
        return Targets(relation, low, high, step if self.explicit else None)


def cell_count(resolution: float, components: int = 1) -> int:
    coarser = 1 if components <= NARROW_ROW else COARSER_CELLS
    cells = math.ceil(CELLS_PER_RESOLUTION / resolution / coarser)
    if cells * components > MOST_EDGES:
        raise UsageError(
            f"resolution={resolution:g} on {components:,} components needs a grid of more than "
            f"{MOST_EDGES:,} edges. Use a coarser resolution or fewer components."
        )
    return cells


class Tally(NamedTuple):
    """The counts on the grid, and those of single values where the rows are whole numbers."""

    grid: Counts
    values: np.ndarray | int

    def __add__(self, other: Any) -> Tally:
        return Tally(self.grid + other.grid, self.values + other.values)


class OnGrid(Statistic):
    """Arrays of constraints have the shape (components, sides, edges), flattened.

    For a joint law the components are the rows' `directions`, and the evidence is for the worst.
    """

    poolable = False
    tables: Tables | None = None

    def __init__(
        self, claim: Agreement, profile: Profile, first: Rows, directions: Directions | None
    ) -> None:
        super().__init__(claim.targets(1 if directions else len(first[0])), profile)
        self.claim, self.directions = claim, directions
        self.shape = () if directions else None
        # What `compared` subtracts from each component, so that large integers stay distinct.
        self.origin = directions.origin if directions else np.zeros((len(first[0]), 1), int)
        self.integer_rows = is_integer(*first)
        self.cells = cell_count(claim.resolution, len(first[0]))
        self.resolution, self.eps = claim.resolution, rounding.epsilon(*(x.dtype for x in first))

    def compared(self, x: np.ndarray) -> np.ndarray:
        return self.directions.project(x) if self.directions else x

    def sided(self, from_below: np.ndarray, from_above: np.ndarray) -> np.ndarray:
        return np.hstack([from_below if side > 0 else from_above for side in self.claim.sides])

    def lay_out(self, edges: np.ndarray, width: np.ndarray, target: np.ndarray | float) -> None:
        size, count = edges.shape
        if self.directions:
            width = np.maximum(width, self.directions.tie_width[:, None])
        self.edges = edges
        inclusive = np.repeat(self.claim.sides, count) > 0
        self.events = Thresholds(self.sided(edges, edges), inclusive, self.sided(width, width))
        self.thresholds = self.events.floats
        self.side = np.tile(np.repeat(self.claim.sides, count), size)
        self.component_of = np.repeat(np.arange(size), self.thresholds.shape[1])
        self.target = target - self.side * (self.claim.within / self.unit)
        # Equal parts of the rate go to the grid, the upper limit and the tables.
        self.comparisons = (3 if self.tables else 2) * len(self.side)

    @abstractmethod
    def count(self, rows: Rows) -> Counts:
        """On the grid."""

    @abstractmethod
    def on_grid(self, counts: Counts) -> Constraints: ...

    @abstractmethod
    def shares(self, counts: Counts, constraint: int) -> tuple[float, float]:
        """The two CDFs at one constraint."""

    def summarise(self, rows: Rows) -> Tally:
        values = self.tables.count(rows) if self.tables else 0
        return Tally(self.count(list(map(self.compared, rows))), values)

    def constraints(self, summary: Tally) -> Constraints:
        c = self.on_grid(summary.grid)
        if self.tables:
            log_e = self.tables.log_e(np.asarray(summary.values))
            c.further = np.full(len(self.side), -np.inf)
            places = self.tables.components * self.thresholds.shape[1]
            np.maximum.at(c.further, places, log_e + math.log(len(self.side) / len(log_e)))
        return c

    def coarsest(self, state: State) -> np.ndarray:
        most = min(COARSEST_SHARE / 2, self.claim.within or 1)
        return state.constraints.resolution + (most - self.resolution) / self.unit

    def reached(self, state: State, planned: float) -> np.ndarray:
        c, level = state.constraints, state.test.hold_level
        holding = c.holding or c.evalues
        radius = hoeffding_radius(holding.count, math.sqrt(level / 2 / planned), level)
        return c.side * (c.target - holding.estimate) + radius

    def resolution_in_sd(self, state: State, estimate: Estimate) -> float:
        return float(estimate.resolution.max() / 0.5)

    def _worst(self, state: State) -> tuple[int, Any]:
        """A constraint and its edge: of those that refute, the one with the widest gap."""
        c, broken = state.constraints, state.test.broken
        gaps = np.where(broken, c.side * (c.target - c.evalues.estimate), -np.inf)
        worst = int(gaps.argmax()) if broken.any() else worst_constraint(state)
        return worst, self.sided(self.edges, self.edges).flat[worst]

    def _only_tables_refute(self, state: State) -> bool:
        test, on_grid = state.test, replace(state.constraints, further=None)
        return bool(self.tables and test.broken.any() and not test.breaks(on_grid).any())

    def rounding_doubt(self, state: State, counterexample: tuple[int, Any] | None) -> str | None:
        if self.claim.explicit:
            return None
        if counterexample:
            doubtful = self.barely_impossible(*counterexample)
        elif self._only_tables_refute(state):  # can the dtype hold every whole number?
            edges = (self.origin + self.edges.astype(float))[self.component_of[state.test.broken]]
            doubtful = bool((np.isfinite(edges) & (abs(edges) * self.eps >= 2)).any())
            doubtful &= any(x.dtype.kind == "f" for x in state.first_rows()[0])
        else:
            worst, edge = self._worst(state)
            j, c = self.component_of[worst], state.constraints
            x = np.hstack([self.compared(rows[0])[j] for rows in state.first_rows()])
            away = abs(subtract_exactly(x, np.array([edge])))
            width: Any = rounding.doubtful_width(self.origin[j] + float(edge), self.eps)
            if self.directions:
                width = np.maximum(width, self.directions.doubtful_width[j])
            if self.integer_rows:  # only a combination of components can have been rounded
                width = self.directions.doubtful_width[j] if self.directions else 0
            near = (away > abs(self.thresholds.flat[worst] - edge)) & (away <= width)
            miss = self.unit * abs(c.target[worst] - c.evalues.estimate[worst])
            doubtful = bool(near.mean() >= miss / 2)
        advice = (
            "The rows depart from the reference, but rounding may be all that moves them. Compute "
            "them in float64 or round them to their exact values, or give resolution= to have "
            "them judged as they are."
        )
        return advice if doubtful else None

    def barely_impossible(self, component: int, value: Any) -> bool:
        return False

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        c, test, k = replace(state.constraints, further=None), state.test, self.size
        within = np.full(k, self.claim.within)

        def largest(values: np.ndarray) -> np.ndarray:
            return values.reshape(k, -1).max(axis=1)

        gap = c.side * (c.target - c.evalues.estimate)
        z = np.where(abs(c.target - 0.5) <= 0.5, c.z_scores(), -np.inf)
        pick = z.reshape(k, -1).argmax(axis=1) + np.arange(k) * (len(gap) // k)
        side = c.side[pick]
        shown = side * (c.target[pick] - limits(c, side, pick, test.refute_level))
        low = np.maximum(within + self.unit * shown, 0)
        low = reconcile(low, within, -1, largest(test.broken))

        holding, step = c.holding or c.evalues, self.resolution / self.unit
        with_cell = c.side * (c.target - holding.estimate) + step - c.resolution
        # The largest gap lies in one cell, fixed in advance, so the upper limit needs no union.
        level = test.refute_level - math.log(len(self.side))
        high = self.unit * (largest(with_cell) + hoeffding_radius(holding.count, step, level))

        worst, edge = self._worst(state)
        coarsened = self.unit * largest(np.maximum(test.met_at - c.resolution, 0))
        notes = [self._departure(state, worst, edge) if test.broken.any() else "", self._scope()]
        return Estimate(
            np.maximum(within + self.unit * largest(gap), low),
            low,
            np.clip(within + high, low, 1),
            self.resolution + coarsened,
            0 if self.directions else int(self.component_of[worst]),
            " ".join(filter(None, notes)),
        )

    def _departure(self, state: State, worst: int, edge: float) -> str:
        j = int(self.component_of[worst])
        name = self.directions.name(j) if self.directions else "X"
        if self.tables and self._only_tables_refute(state):
            return self.tables.departure(state.summary.values, j, name, state.first_rows())
        ours, theirs = self.shares(state.summary.grid, worst)
        value = format_value(edge, self.origin[j, 0])
        event = f"P({name} {'<=' if self.side[worst] > 0 else '<'} {value})"
        return f"It departs at {event}, which is {ours:.4g} against the reference's {theirs:.4g}."

    def _scope(self) -> str:
        if self.directions:
            scope = f"Compared jointly, along {self.directions}."
        else:
            scope = "Only the margins were compared, one by one." if self.size > 1 else ""
        return f"{scope} {self.tables.scope if self.tables else ''}".strip()
