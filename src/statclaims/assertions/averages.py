"""What means, differences, variances and covariances share: each is the average of some terms."""

from dataclasses import replace

import numpy as np

from statclaims.assertions.statistic import COARSEST_SHARE, RowFault, Rows, State, Statistic
from statclaims.assertions.targets import Targets
from statclaims.config import Profile
from statclaims.rules import rounding
from statclaims.rules.summaries import Moments

LARGEST_SPREAD = 1e280  # beyond it, the sums of a long run could overflow


def ulp_of(x: np.ndarray) -> np.ndarray:
    """float64's spacing at the usual size of each component."""
    return np.spacing(abs(x).sum(axis=1) / x.shape[1])


def as_floats(rows: Rows) -> Rows:
    return [x.astype(float, copy=False) for x in rows]


class Average(Statistic):
    """The mean of one simulation's rows, or of the differences between two simulations' rows."""

    power = 1  # of the rows' unit, in the quantity
    is_scale_relative = False  # whether an error matters only relative to the rows' size

    def __init__(self, targets: Targets, profile: Profile, first: Rows) -> None:
        super().__init__(targets, profile)
        self.eps = rounding.epsilon(*(x.dtype for x in first))
        self.own_rows = len(first) == 1  # its terms are the rows themselves
        if not self.is_scale_relative and targets.resolution is None:
            for x in first:
                self._validate_integers(x)

    def _validate_integers(self, x: np.ndarray) -> None:
        """Refuse integers so large that float64's rounding would set the resolution."""
        if x.dtype.kind not in "iu" or (x == self.target[0]).all():
            return
        values = x.astype(float)
        finest = rounding.ULPS * np.spacing(abs(values).max(axis=1))
        if (too_large := finest > self.profile.share * np.maximum(values.std(axis=1), 1)).any():
            offset = x[too_large][0, 0]
            raise RowFault(
                f"gave integers such as {offset}, whose spread is too small beside their size to "
                "be averaged in floating point. Subtract an offset from the rows, as in "
                f"sim - {offset}, which is exact, and from a mean's target."
            )

    def summarise(self, rows: Rows) -> Moments | None:
        x, *rival = as_floats(rows)
        if not rival:
            return self.moments(x, None)
        sizes = np.array([abs(side).sum(axis=1) for side in (x, rival[0])]) / x.shape[1]
        moments = self.moments(x - rival[0], np.spacing(sizes.max(axis=0)))
        return replace(moments, magnitude=(sizes / 2).sum(axis=0))

    def averaged(self, rows: Rows, first: Rows) -> np.ndarray | None:
        return None if self.own_rows else np.subtract(*rows, dtype=float)

    def moments(self, terms: np.ndarray, ulp: np.ndarray | None) -> Moments:
        moments = Moments.of(terms, ulp)
        if not (moments.root + moments.ulp).max() < LARGEST_SPREAD:
            raise RowFault(
                "gave values so large that their spread overflows. Rescale the output, or keep "
                "these parameters out of the claim's domain."
            )
        return moments

    def explicit_resolution(self, m: Moments) -> np.ndarray | None:
        given, finest = self.targets.resolution, rounding.ULPS * m.ulp
        if given is not None and (too_fine := given < finest).any():
            raise RowFault(
                f"has values at which floating point resolves only {finest[too_fine][0]:.2g}, "
                f"but resolution={given[too_fine][0]:g}. Use a coarser resolution, or subtract "
                "the large offset before it is rounded."
            )
        return given

    def compute_edge_distance(self, m: Moments) -> np.ndarray:
        """Return, by constraint, how far the target lies from the rows' nearer extreme.

        A rare, large row inflates the standard deviation but not this distance, so this limits the
        default resolution, as the distance to 0 or 1 does for a probability. For a difference it
        is at most the size of the two sides. It is infinite for constant rows.
        """
        j = self.component_of
        low, high, mean, slack = m.low[j], m.high[j], m.mean[j], rounding.ULPS * m.ulp[j]
        distance = np.where(mean - low < high - mean, self.target - low, high - self.target)
        # With every row on one side of the target, the claim is either clear or missed by the mean.
        miss = self.side * (self.target - mean)
        distance = np.where(distance > slack, distance, np.where(miss > slack, miss, np.inf))
        if m.magnitude is not None:
            distance = np.minimum(distance, m.magnitude[j])
        return np.where(high - low > slack, distance, np.inf)

    def compute_coarsest(self, m: Moments) -> np.ndarray:
        """Return, by constraint, the coarsest resolution at which a budget lets the mean hold."""
        j = self.component_of
        margin = self.side * (m.mean[j] - self.target)
        distance = np.maximum(self.compute_edge_distance(m), margin)
        return np.minimum(COARSEST_SHARE * m.sd[j], distance)

    def matched_target(self, m: Moments) -> tuple[np.ndarray, np.ndarray | bool]:
        """The target, or in its place a constant that is the target rounded to its dtype."""
        if self.eps == rounding.EPS or not self.own_rows:
            return self.target, False
        value, given = m.mean[self.component_of], self.targets.resolution
        matches = (m.low == m.high)[self.component_of]
        matches &= value == rounding.rounded(self.target, self.eps)
        if given is not None:
            matches &= abs(value - self.target) < given[self.component_of]
        return np.where(matches, value, self.target), matches

    def is_within_rounding(self, m: Moments) -> np.ndarray:
        """By constraint, whether its miss is no larger than the rows' rounding might be."""
        j = self.component_of
        miss = abs(m.mean[j] - self.target)
        tiny = (self.target == 0) & (m.reach(0)[j] <= rounding.cancelled(self.eps) ** self.power)
        return tiny | (miss <= rounding.doubtful_ulps(self.eps) * m.ulp[j])

    def compute_miss(self, state: State) -> float:
        return state.constraints.compute_miss(~self.is_within_rounding(state.summary), self.size)

    def might_be_rounding(self, m: Moments) -> np.ndarray:
        """For each constraint, whether rounding could explain its miss."""
        j, given = self.component_of, self.targets.resolution
        miss = abs(m.mean[j] - self.target)
        narrowed = (m.low == m.high)[j] & rounding.is_narrowed(m.mean[j], self.target)
        if given is not None:  # it is taken at its word
            return narrowed & (miss < given[j])
        return narrowed | self.is_within_rounding(m)

    def rounding_doubt(self, state: State, counterexample: object) -> str | None:
        broken = state.test.broken
        if not self.might_be_rounding(state.summary)[broken].all():
            return None
        return self.rounding_advice(state, broken)

    def rounding_advice(self, state: State, missed: np.ndarray) -> str:
        miss = abs(state.summary.mean[self.component_of] - self.target)[missed].max()
        return (
            f"It misses the target by {miss:.2g}, which may be mere rounding. Give resolution=: "
            f"a coarser one, such as {10 * miss:.1g}, if it is, and a finer one, such as "
            f"{miss / 10:.1g}, if an error of that size matters."
        )
