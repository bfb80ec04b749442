"""Rows against those of an independent simulation."""

import numpy as np

from statclaims.assertions.cdfs.directions import Directions
from statclaims.assertions.cdfs.grid import Agreement, OnGrid
from statclaims.assertions.cdfs.tables import AgainstSample, are_whole
from statclaims.assertions.statistic import Rows
from statclaims.config import Profile
from statclaims.rules.decision import Constraints
from statclaims.rules.evalues import Bernoulli
from statclaims.rules.integers import (
    MAX_EXACT_FLOAT,
    Thresholds,
    get_tie_width,
    is_integer,
    widen_dtype,
)
from statclaims.rules.rounding import tie_width
from statclaims.rules.summaries import Counts


class TwoSamples(OnGrid):
    """Its edges come from a pilot of the reference.

    The CDFs agree at e when the events X ≤ e and Y > e have an average probability of ½. The
    likelihood ratio stays an e-value for such pairs of trials, by the AM–GM inequality. Holding
    compares X at each edge with Y at the next, so it assumes nothing about the pilot.
    """

    unit = 2

    def __init__(
        self, claim: Agreement, profile: Profile, first: Rows, directions: Directions | None
    ) -> None:
        super().__init__(claim, profile, first, directions)
        if claim.exact:
            self.tables = AgainstSample(first, joint=directions is not None) or None
        pilot, cells = self.compared(first[1]), self.cells
        edges = widen_dtype(np.sort(pilot, axis=1)[:, :: max(pilot.shape[1] // cells, 1)])
        ends = np.array([-np.inf, np.inf])
        if is_integer(edges) and abs(edges.astype(float)).max() >= MAX_EXACT_FLOAT:
            ends = np.array([np.iinfo(edges.dtype).min, np.iinfo(edges.dtype).max], edges.dtype)
        low, high = (np.full((len(edges), 1), end) for end in ends)
        edges = np.hstack([low, edges, high])
        edges = edges[:, np.append(True, (edges[:, 1:] != edges[:, :-1]).any(axis=0))]
        is_whole = (are_whole(self.compared(first[0])) & are_whole(pilot))[:, None]
        whole_width = get_tie_width(edges, integer_rows=self.integer_rows)
        self.lay_out(edges, np.where(is_whole, whole_width, tie_width(edges.astype(float))), 0.5)
        inclusive = np.repeat([True, False], edges.shape[1])
        self.rival_events = Thresholds(np.hstack([edges, edges]), inclusive)
        self.step = np.full(len(self.side), claim.resolution / 2)

    def count(self, rows: Rows) -> Counts:
        count = rows[0].shape[1]
        x = self.events.count_rows(np.sort(rows[0], axis=1))
        at_most, below = np.hsplit(self.rival_events.count_rows(np.sort(rows[1], axis=1)), 2)
        y = self.sided(at_most, below)
        # Past the outer edges lie only rows of another dtype than an integer pilot's.
        last, first = np.full_like(at_most[:, :1], count), np.zeros_like(at_most[:, :1])
        y_next = self.sided(np.hstack([below[:, 1:], last]), np.hstack([first, at_most[:, :-1]]))
        return Counts(2 * count, np.stack([x + count - y, x + count - y_next, x]).reshape(3, -1))

    def on_grid(self, counts: Counts) -> Constraints:
        same, staggered = (Bernoulli(counts.count, hits, self.step) for hits in counts.hits[:2])
        return Constraints(same, self.side, self.target, self.step, holding=staggered)

    def shares(self, counts: Counts, constraint: int) -> tuple[float, float]:
        pooled, _, ours = counts.hits[:, constraint] / (counts.count / 2)
        return ours, ours + 1 - pooled
