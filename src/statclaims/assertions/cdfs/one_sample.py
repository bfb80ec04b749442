"""Rows against a SciPy distribution that has a CDF."""

import math
from typing import Any

import numpy as np

from statclaims.assertions.cdfs.directions import Directions
from statclaims.assertions.cdfs.grid import NARROW_ROW, Agreement, OnGrid
from statclaims.assertions.cdfs.laws import adapt_law
from statclaims.assertions.cdfs.partition import MIN_NORMAL, Partition, partition_law
from statclaims.assertions.cdfs.tables import AgainstLaw, are_whole
from statclaims.assertions.statistic import Estimate, Rows
from statclaims.config import Profile, current
from statclaims.errors import UsageError
from statclaims.rules import rounding
from statclaims.rules.decision import Constraints
from statclaims.rules.evalues import Bernoulli
from statclaims.rules.integers import MAX_TIE_WIDTH, get_tie_width, subtract_exactly
from statclaims.rules.rounding import tie_width
from statclaims.rules.summaries import TINY, Counts

CDF_ROUNDING = 1e-15
MAX_CELL_SHARE = 0.5  # of the resolution, for a cell that cannot be split
BUDGET_CELL_RATIO = 2  # a budget takes cells this much coarser, which halves the calls of `cdf`


class OneSample(OnGrid):
    """Its edges partition `reference`, whose parameters broadcast to `shape`."""

    def __init__(
        self,
        claim: Agreement,
        profile: Profile,
        first: Rows,
        reference: Any,
        shape: tuple[int, ...],
        directions: Directions | None = None,
    ) -> None:
        super().__init__(claim, profile, first, directions)
        law = self.law = adapt_law(reference, shape)
        size = math.prod(shape)
        cell_count = self.cells
        if current().budget is not None and size <= NARROW_ROW:
            cell_count //= BUDGET_CELL_RATIO
        cells = partition_law(law, cell_count, MAX_CELL_SHARE * claim.resolution)
        cells = Partition(*(np.broadcast_to(x, (size, x.shape[1])) for x in cells))
        self.origin, edges = np.broadcast_to(law.origin, (size, 1)), cells.edges
        self.integer_rows &= directions is None
        self.support = [np.broadcast_to(end, (size, 1)) for end in (law.low, law.high)]
        if self.integer_rows and not law.is_discrete:
            self._validate_precision(cells)

        if law.is_discrete and claim.exact and (are_whole(edges) & are_whole(self.origin)).all():
            tables = AgainstLaw(law, edges)
            self.tables = tables if tables.is_accurate else None
        self.lay_out(edges, self._get_width(edges), self.sided(cells.at_most, cells.below).ravel())
        between = cells.cell_masses
        self.step = claim.resolution - self.sided(between[:, 1:], between[:, :-1]).ravel()

        # Rounding can take a value just past an end, as in a sum of squares of −1e-17.
        (low, high), middle = self.support, edges[:, [edges.shape[1] // 2]]
        margin = 0 if self.integer_rows else rounding.ULPS * np.spacing(abs(middle))
        self.least, self.most = (
            end + side * (margin + self._get_width(end)) for end, side in [(low, -1), (high, 1)]
        )

    def _get_width(self, offsets: np.ndarray) -> np.ndarray:
        """Return the distance within which a row counts as equal to each of `offsets`."""
        values, min_size = abs(self.origin.astype(float)) + abs(offsets), self.law.is_discrete
        if self.law.is_discrete or self.integer_rows:
            width = get_tie_width(values, integer_rows=self.integer_rows, min_size=min_size)
        else:
            width = tie_width(values)
        return width + 2 * MIN_NORMAL

    def _validate_precision(self, cells: Partition) -> None:
        """Refuse a continuous law that is coarser in float64 than the integer rows are."""
        is_coarse = (cells.at_most > cells.below) & (tie_width(cells.edges) > MAX_TIE_WIDTH)
        if is_coarse.any():
            raise UsageError(
                f"The rows are exact integers, but float64 cannot resolve the reference near "
                f"{cells.edges[is_coarse][0]:.6g}. Subtract a common offset from both."
            )

    def compared(self, x: np.ndarray) -> np.ndarray:
        return subtract_exactly(x, self.origin) if self.origin.any() else super().compared(x)

    def count(self, rows: Rows) -> Counts:
        x = np.sort(rows[0], axis=1)
        if self.law.is_circular and ((x[:, :1] < self.least) | (x[:, -1:] > self.most)).any():
            raise UsageError(
                "The reference is circular: its CDF is within [0, 1] only from loc - pi to "
                "loc + pi, and some rows are outside that period. Wrap them, as in "
                "(sim - loc + np.pi) % (2 * np.pi) + loc - np.pi."
            )
        return Counts(x.shape[1], self.events.count_rows(x).ravel())

    def on_grid(self, counts: Counts) -> Constraints:
        evalues = Bernoulli(counts.count, counts.hits, self.step)
        return Constraints(evalues, self.side, self.target, self.step, slack=CDF_ROUNDING)

    def shares(self, counts: Counts, constraint: int) -> tuple[float, float]:
        allowed = self.side[constraint] * self.claim.within
        return counts.hits[constraint] / counts.count, self.target[constraint] + allowed

    def counterexamples(self, rows: Rows) -> np.ndarray | None:
        if self.claim.within or self.directions:
            return None
        x, sides = self.compared(rows[0]), self.claim.sides
        outside = ((x < self.least) & (-1 in sides)) | ((x > self.most) & (1 in sides))
        if self.law.is_discrete and self.claim.exact:
            outside |= self._off_lattice(x.astype(float))
        return outside

    def with_counterexample(self, found: Estimate, component: int, value: Any) -> Estimate:
        found.low[component] = max(found.low[component], TINY)
        found.value[component] = max(found.value[component], TINY)
        note = f"gave {value!r}, which is outside the reference's support: "
        return found._replace(component=component, note=note)

    def barely_impossible(self, component: int, value: Any) -> bool:
        if self.integer_rows:
            return False
        origin = self.origin[component, 0]
        possible = np.array([end[component, 0] for end in self.support])
        if self.law.is_discrete:
            possible = np.concatenate([possible, self.edges[component], np.round([value - origin])])
        away, width = abs(possible + origin - value), rounding.doubtful_width
        return bool(((away > 0) & (away <= width(possible + origin, self.eps))).any())

    def _off_lattice(self, x: np.ndarray) -> np.ndarray:
        values = np.unique(x)[None] if len(x) == 1 else x
        whole, width = np.round(values), self._get_width(values)
        snapped = np.where(abs(values - whole) <= width, whole, values)
        if not (off := np.isneginf(self.law.evaluate("logpmf", snapped))).any():
            return np.zeros(x.shape, bool)
        if self.law.is_lattice:  # the support settles the ends, whose offsets may be rounded
            off &= (self.support[0] <= snapped) & (snapped < self.support[1])
        else:  # an atom need not be whole, and may then differ from a row by rounding
            near = [self.law.evaluate("cdf", values + side * width) for side in (-1, 1)]
            off &= near[0] == near[1]
        return np.isin(x, values[off]) if len(x) == 1 else off
