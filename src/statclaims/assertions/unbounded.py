"""The mean of any rows of finite variance. No test of it is exact, so its rates are nominal."""

import math
from dataclasses import replace

import numpy as np

from statclaims.assertions.averages import Average, as_floats
from statclaims.assertions.statistic import COARSEST_SHARE, Estimate, Obstacle, Rows, State
from statclaims.evidence import Verdict
from statclaims.rules import rounding, scale_free
from statclaims.rules.decision import Constraints
from statclaims.rules.evalues import LARGEST_SHARE, RAREST_EVENT, Unbounded
from statclaims.rules.summaries import Moments

CONSTANT_PATIENCE = 300_000  # rows to wait for a constant that misses its target to vary
# The scale-free test takes microseconds a number, which only few and costly rows repay.
MOST_SCALE_FREE_ROWS, MOST_SCALE_FREE_NUMBERS = 30_000, 200_000
FEWEST_TAIL_ROWS = 200  # with fewer, it is the budget that is at fault and not the tails
SMALLEST_NORMAL = float(np.finfo(float).smallest_normal)
MIN_STAKE_SHARE = 1 / 16  # of the profile's resolution: the finest for which the bets are sized


class UnboundedMean(Average):
    exact = False
    fewest_rows = 14 * RAREST_EVENT  # the default false_pass_rate is about e⁻¹⁴
    rarest: float = RAREST_EVENT
    _endless = False  # whether the rows that a budget paid for looked to have no variance
    _has_variance: np.ndarray | bool = False  # by component, as far as a long run's tails show
    _are_tails_final = False  # the run has outgrown the rows that are kept, so they cannot change

    def earliest_verdict(self, level: float) -> float:
        return level * self.rarest

    def count_full_rows(self, level: float) -> float:
        return math.ceil(level) * RAREST_EVENT

    def pay_for(self, rows: float, level: float) -> None:
        self.rarest = min(rows / (math.ceil(level) + 0.5), RAREST_EVENT)

    def _shape(self, m: Moments) -> tuple[np.ndarray, np.ndarray]:
        """By constraint, whether the rows are constant, and whether their tails are too heavy."""
        constant = _is_constant(m)
        heavy = ~constant & (m.reach(m.mean) > LARGEST_SHARE**0.5 * m.root)
        return constant[self.component_of], heavy[self.component_of]

    def _count_event_rows(self, m: Moments) -> np.ndarray:
        """Return, by constraint, the rows that constant rows need to hold within their margin.

        They are judged as an event that would change a row by its own size, or by 1 if that is 0.
        """
        j = self.component_of
        if self.targets.resolution is not None or not (constant := _is_constant(m)).any():
            return np.zeros(len(j))
        margin = self.side * (m.mean[j] - self.target)
        has_margin = constant[j] & (margin > rounding.ULPS * m.ulp[j])
        has_margin &= np.logical_not(self.matched_target(m)[1])
        has_margin &= (m.mean[j] == 0) | ~self.is_within_rounding(m)
        event_size = np.where(m.mean[j] == 0, 1, abs(m.mean[j]))
        return np.where(has_margin, count_rows_to_exclude(margin / event_size), 0)

    def constraints(self, summary: Moments) -> Constraints:
        j, m = self.component_of, summary
        (constant, heavy), (target, matched) = self._shape(m), self.matched_target(m)
        finest, sd = rounding.ULPS * m.ulp[j], m.sd[j]
        if (given := self.explicit_resolution(m)) is None:
            usual = self.profile.share * sd
            step = np.maximum(np.minimum(usual, self.compute_edge_distance(m) / 2), finest)
            stake_step = np.maximum(step, MIN_STAKE_SHARE * usual)
        else:
            step = stake_step = given[j]
        evalues = Unbounded(m.count, m.mean[j], sd, m.low[j], m.high[j], stake_step, self.rarest)
        event_rows = self._count_event_rows(m)
        has_variance = np.broadcast_to(self._has_variance, self.size)[j]
        return Constraints(
            evalues,
            self.side,
            target,
            step,
            slack=finest / 2,
            may_hold=(~heavy | has_variance) & (m.count >= event_rows),
            may_refute=~(constant | heavy),
            premise=matched,
            min_count=event_rows.max(),
        )

    def coarsest(self, state: State) -> np.ndarray:
        return self.compute_coarsest(state.summary)

    def compute_miss(self, state: State) -> float:
        m = state.summary  # constant rows have no standard error
        return state.constraints.compute_miss(
            ~(self._shape(m)[0] | self.is_within_rounding(m)), self.size
        )

    def find_extreme(self, state: State) -> np.ndarray:
        m, c = state.summary, state.constraints
        if self.targets.resolution is not None:
            return self.extreme
        is_limited = (
            self.compute_edge_distance(m) / 2 < self.profile.share * m.sd[self.component_of]
        )
        return (is_limited & c.may_hold) | (self._count_event_rows(m) > m.count)

    def get_affordable_resolution(self, state: State) -> float:
        return float(self.profile.share * state.summary.sd.max())

    def explain_cost(self, state: State, advice: str) -> str:
        if state.constraints.min_count <= (count := state.summary.count):
            return super().explain_cost(state, advice)
        return (
            f"The rows were constant in {count:,} replications, which does not rule out an event "
            "rare enough to exceed so small a margin. If every row must keep within the limit, "
            "use assert_always. Otherwise give resolution=, to have the rows judged as they are."
        )

    def _find_blocked(self, state: State) -> np.ndarray:
        """Flag the constraints that one dominant row keeps from holding."""
        return self._shape(state.summary)[1] & np.logical_not(state.constraints.may_hold)

    def estimate_tails(self, state: State) -> None:
        """One row may dominate although the variance is finite, as for a lognormal law."""
        is_blocked = self._find_blocked(state).any()
        if is_blocked and not self._are_tails_final:
            terms = np.hstack([self.independent_terms(rows) for rows in state.first_rows()])
            self._are_tails_final = 2 * terms.shape[1] < state.summary.count - self.fewest_rows
            if terms.shape[1] >= self.fewest_rows:
                self._has_variance = ~scale_free.variance_looks_infinite(terms)

    def independent_terms(self, rows: Rows) -> np.ndarray:
        """Terms that are independent, and whose mean is the quantity."""
        x, *rival = as_floats(rows)
        return x - rival[0] if rival else x

    def reached(self, state: State, planned: float) -> np.ndarray:
        c, level = state.constraints, state.test.hold_level
        few = state.kept <= min(MOST_SCALE_FREE_ROWS, MOST_SCALE_FREE_NUMBERS / self.size)
        if self.rarest == RAREST_EVENT or self.strict or not few:
            reached = super().reached(state._replace(constraints=_uncapped(c)), planned)
            return np.where(c.may_hold, reached, np.inf)
        terms = np.hstack([self.independent_terms(rows) for rows in state.first_rows()])
        sd = Moments.of(terms).sd
        reached, open_ = np.full(len(self.side), np.inf), state.test.met_at == 0
        open_ &= self._count_event_rows(state.summary) <= state.summary.count
        # In so few rows one often stands out, so it is the shape of the tail that counts.
        endless = (
            np.logical_not(c.may_hold)
            & scale_free.variance_looks_infinite(terms)[self.component_of]
        )
        self._endless = bool(endless.any()) and terms.shape[1] >= FEWEST_TAIL_ROWS
        for i in np.flatnonzero(open_ & ~endless):
            x = c.side[i] * (terms[self.component_of[i]] - c.target[i])
            x += np.broadcast_to(c.slack, c.side.shape)[i]
            if (delta := scale_free.finest_resolution(x, level)) <= scale_free.COARSEST:
                # Constant rows have no sd to measure by, but must show as much as any others.
                spread = sd[self.component_of[i]] or (delta > COARSEST_SHARE) * math.inf
                reached[i] = np.nan_to_num(delta * spread, nan=0, posinf=np.inf)
        return reached

    def obstacle(self, state: State) -> Obstacle | None:
        m, c = state.summary, state.constraints
        stuck = self._shape(m)[0] & (c.side * (c.target - c.evalues.estimate) > c.slack)
        stuck &= state.test.met_at == 0
        if (rounded := stuck & self.might_be_rounding(m)).any():
            return Obstacle(self.rounding_advice(state, rounded), final=True)
        if stuck.any():
            return Obstacle(
                f"The rows were constant in {m.count:,} replications and miss the target, but a "
                "rare event could make up the difference. Give bounds=, or use assert_always or "
                "assert_probability.",
                final=m.count >= CONSTANT_PATIENCE,
            )
        if self._find_blocked(state).any() and (self._endless or m.count >= self.fewest_rows):
            return Obstacle(
                "The tails are too heavy: one row makes up over a tenth of the sum of squares. "
                "Use a quantile (assert_quantile), a probability, or a mean with bounds=.",
                final=False,
            )
        return None

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        c, m = state.constraints, state.summary
        if verdict != "refuted":  # which may come before the cap allows any finite limit
            state = state._replace(constraints=_uncapped(c))
        found = super().estimate(state, verdict)
        constant, heavy = (flags[: self.size] for flags in self._shape(m))
        if verdict == "holds":
            found, same = self._widen_zeros(found, state), constant[found.component]
            return found._replace(note=f"Constant in {m.count:,} replications." if same else "")
        trusted = ~(constant | heavy)
        low, high = np.where(trusted, found.low, -np.inf), np.where(trusted, found.high, np.inf)
        return self._widen_zeros(found, state)._replace(low=low, high=high)

    def _widen_zeros(self, found: Estimate, state: State) -> Estimate:
        """Rows that are all 0 have no scale, so report on an event of size 1 in their place."""
        m, test = state.summary, state.test
        is_zero = (m.low == 0) & (m.high == 0) & (rounding.ULPS * m.ulp < SMALLEST_NORMAL)
        radius, resolution = test.refute_level / m.count, found.resolution
        if self.targets.resolution is None:
            resolution = np.where(is_zero, test.hold_level / m.count, resolution)
        # A strict claim that holds keeps the limit that shows it.
        low, high = (
            np.where(is_zero, side * (test.hold_level / m.count if self.strict else radius), end)
            for side, end in [(-1, found.low), (1, found.high)]
        )
        return found._replace(low=low, high=high, resolution=resolution)


def count_rows_to_exclude(chance: np.ndarray) -> np.ndarray:
    """Return how many rows without an event show that it is rarer than `chance`."""
    return UnboundedMean.fewest_rows / RAREST_EVENT / np.maximum(chance, 1e-100)


def _is_constant(m: Moments) -> np.ndarray:
    return m.high - m.low <= rounding.ULPS * m.ulp


def _uncapped(c: Constraints) -> Constraints:
    """Allowing only for events that these rows would have shown, as `Evidence.rarest` says."""
    assert isinstance(c.evalues, Unbounded)
    return replace(c, evalues=replace(c.evalues, rarest=1))
