"""The mean of rows within known bounds, which has an exact test."""

import numpy as np

from statclaims.assertions.averages import Average
from statclaims.assertions.statistic import Estimate, RowFault, Rows, State
from statclaims.assertions.targets import Targets
from statclaims.config import Profile
from statclaims.evidence import Verdict
from statclaims.rules import rounding
from statclaims.rules.decision import Constraints
from statclaims.rules.evalues import Bounded
from statclaims.rules.summaries import Moments

PILOT_ROWS = 128  # they give the spread to within a tenth, which is all that the best bet needs


class Bounds:
    """The `ends` that were given, by component. A row may be one of them rounded to its dtype."""

    def __init__(self, ends: list[np.ndarray], eps: float) -> None:
        self.ends, narrowed = ends, [rounding.rounded(end, eps) for end in ends]
        self.low, self.high = np.minimum(ends[0], narrowed[0]), np.maximum(ends[1], narrowed[1])
        self.margin = rounding.ULPS / 2 * np.spacing(np.maximum(abs(self.low), abs(self.high)))
        self._allowed = (self.low - self.margin)[:, None], (self.high + self.margin)[:, None]

    def check(self, rows: Rows) -> None:
        low, high = self._allowed
        for x in rows:
            if (outside := (x < low) | (x > high)).any():
                i, j = np.argwhere(outside)[0]
                raise RowFault(
                    f"gave {x[i, j].item()!r}, outside bounds=({self.ends[0][i]:g}, "
                    f"{self.ends[1][i]:g}). Mend the simulator, or give bounds that hold for "
                    "every row."
                )


class BoundedMean(Average):
    """The mean of rows within `bounds`, or the difference of two such means."""

    def __init__(
        self, targets: Targets, profile: Profile, pilot: Rows, bounds: list[np.ndarray]
    ) -> None:
        super().__init__(targets, profile, pilot)
        self.bounds, j = Bounds(bounds, self.eps), self.component_of
        self.floor = profile.finest_probability * (bounds[1] - bounds[0])
        low, high, margin = self.bounds.low, self.bounds.high, self.bounds.margin
        if not self.own_rows:
            low, high = low - high, high - low
        self.low, self.high = low[j], high[j]
        to_bound = np.minimum(self.target - bounds[0][j], bounds[1][j] - self.target)
        self.to_bound = np.where(self.own_rows & (to_bound > margin[j]), to_bound, np.inf)
        if targets.resolution is None:
            self.extreme = self.to_bound < self.floor[j]
        with np.errstate(all="ignore"):
            moments = self.summarise(pilot)
            sd, step = moments.sd[j], self._resolution(moments)
            if targets.resolution is None:  # a pilot's extremes say little of the final resolution
                step = np.maximum(step, profile.share * sd)
            self.caution = sd * (sd / step) + step

    def summarise(self, rows: Rows) -> Moments:
        self.bounds.check(rows)
        moments = super().summarise(rows)
        assert moments is not None
        return moments

    def _resolution(self, m: Moments) -> np.ndarray:
        j = self.component_of
        if (given := self.explicit_resolution(m)) is not None:
            return given[j]
        # Rows that hardly vary would ask for a resolution that no exact test can reach.
        floor = np.where(m.high - m.low <= self.floor, self.floor, np.minimum(self.floor, m.sd))
        step = np.maximum(self.profile.share * m.sd, floor)[j]
        step = np.where(step > self.to_bound, self.to_bound / 2, step)
        step = np.minimum(step, self._compute_varying_edge_distance(m) / 2)
        return np.maximum(step, rounding.ULPS * m.ulp[j])

    def _compute_varying_edge_distance(self, m: Moments) -> np.ndarray:
        varies = (m.high - m.low > self.floor)[self.component_of]
        return np.where(varies, self.compute_edge_distance(m), np.inf)

    def find_extreme(self, state: State) -> np.ndarray:
        if self.targets.resolution is not None:
            return self.extreme
        distance = self._compute_varying_edge_distance(state.summary)
        return self.extreme | (distance < self.floor[self.component_of])

    def get_affordable_resolution(self, state: State) -> float:
        return float(self.floor.max())

    def constraints(self, summary: Moments) -> Constraints:
        j, (target, matched) = self.component_of, self.matched_target(summary)
        mean, sd = summary.mean[j], summary.sd[j]
        evalues = Bounded(summary.count, mean, sd, self.low, self.high, self.caution)
        slack, resolution = rounding.ULPS / 2 * summary.ulp[j], self._resolution(summary)
        return Constraints(evalues, self.side, target, resolution, slack, premise=matched)

    def coarsest(self, state: State) -> np.ndarray:
        return np.minimum(self.compute_coarsest(state.summary), self.to_bound)

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        found, k = super().estimate(state, verdict), self.size
        low, high = (np.clip(end, self.low[:k], self.high[:k]) for end in (found.low, found.high))
        return found._replace(low=low, high=high)
