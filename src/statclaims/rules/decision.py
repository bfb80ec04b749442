"""The one decision core: every assertion is a set of one-sided sequential tests."""

import math
from dataclasses import dataclass, replace

import numpy as np

from statclaims.evidence import Verdict
from statclaims.rules.evalues import Bernoulli, EValues

# The largest gap between two CDFs strays by chance about as far as the largest of so many
# independent means, when it is counted in standard errors of a fair coin.
CDF_COMPARISONS = 4


@dataclass
class Constraints:
    """The evidence so far on constraints of the form side·(mean − target) ≥ 0.

    Arrays have one entry for each constraint.
    """

    evalues: EValues
    side: np.ndarray
    target: np.ndarray
    resolution: np.ndarray
    slack: np.ndarray | float = 0.0  # a miss this small is rounding, and refutes nothing
    may_hold: np.ndarray | bool = True
    may_refute: np.ndarray | bool = True
    holding: EValues | None = None  # where holding rests on other counts than refuting
    premise: np.ndarray | bool = False  # when it changes, what was met before is void
    further: np.ndarray | None = None  # log e-values from another test, which can only refute
    min_count: float = 0  # of rows, before which `may_hold` is false somewhere; for forecasts

    def z_scores(self) -> np.ndarray:
        """By how many standard errors each estimate lies on the wrong side of its target."""
        miss = self.side * (self.target - self.evalues.estimate) - self.slack
        with np.errstate(all="ignore"):  # constant rows have next to no spread
            z = miss / self.evalues.spread(self.target) * math.sqrt(self.evalues.count)
        if self.further is not None:
            z = np.where(self.further > 0, np.maximum(z, np.sqrt(2 * abs(self.further))), z)
        return np.clip(z, -1e9, 1e9)

    def compute_miss(self, among: np.ndarray | bool, component_count: int) -> float:
        """Return the largest z-score of the constraints `among`, discounted for their number.

        It is 0 or more. By chance it exceeds z about as often as the size of one normal draw does.
        """
        z, e = np.where(among, self.z_scores(), 0), self.evalues
        comparisons = max(len(z) / 2, 1)
        if not isinstance(e, Bernoulli):
            return _discount(z.max(), comparisons)
        # A few hits of a rare event are many standard errors but little evidence, so use deviance.
        pick = np.flatnonzero(z > 0)
        deviance = 2 * e.count * _compute_divergence(e.estimate[pick], self.target[pick])
        if self.further is not None:
            deviance = np.maximum(deviance, 2 * self.further[pick])
        miss = _discount(math.sqrt(deviance.max(initial=0)), comparisons)
        if comparisons <= component_count:
            return miss
        gap = (self.side * (self.target - e.estimate))[pick].max(initial=0)
        return max(miss, _discount(2 * gap * e.count**0.5, CDF_COMPARISONS * component_count))

    def tuned(self, rows: float, level: float) -> Constraints:
        """With the bets that resolve most in so many rows of 0 or 1."""
        if not isinstance(e := self.evalues, Bernoulli):
            return self
        step = np.sqrt(self.target * (1 - self.target) * 2 * level / rows) + level / rows
        return replace(self, evalues=Bernoulli(e.count, e.hits, step))


def _discount(z: float, comparisons: float) -> float:
    return math.sqrt(max(max(z, 0) ** 2 - 2 * math.log(comparisons), 0))


def _compute_divergence(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Return the Kullback–Leibler divergence of Bernoulli(p) from Bernoulli(q), kept finite."""
    seen, expected = np.clip([[p, 1 - p], [q, 1 - q]], 1e-300, 1)
    return np.maximum((seen * np.log(seen / expected)).sum(axis=0), 0)


def reaches(
    evalues: EValues, null: np.ndarray, side: np.ndarray, level: float, among: np.ndarray | bool
) -> np.ndarray:
    """Which entries, of those `among`, have log evidence of `level` for `side` of `null`."""
    least_gap = evalues.spread(null) * math.sqrt(2 * level / evalues.count)
    found = (side * (evalues.estimate - null) >= least_gap) & among
    pick = found.nonzero()[0]
    if len(pick):
        found[pick] = evalues.log_e(null[pick], side[pick], pick) >= level
    return found


class SequentialTest:
    """Judges successive looks at the same constraints.

    A constraint is met once "it fails by its resolution" is rejected at `false_pass_rate`, or,
    if `strict`, once "it fails or ties" is. It is broken once it is itself rejected at its share
    of `false_fail_rate`, which is split among `comparisons`. The claim holds once all are met.
    """

    def __init__(
        self, *, false_fail_rate: float, false_pass_rate: float, comparisons: int, strict: bool
    ) -> None:
        self.refute_level = math.log(comparisons) - math.log(false_fail_rate)
        self.hold_level = -math.log(false_pass_rate)
        self.strict = strict
        self.met_at = np.zeros(1)  # the resolution at which each constraint was met, or 0
        self.broken = self.tied = np.zeros(1, bool)
        self._premise: np.ndarray | bool = False

    def breaks(self, c: Constraints) -> np.ndarray:
        null = c.target - c.side * c.slack
        broken = reaches(c.evalues, null, -c.side, self.refute_level, c.may_refute)
        return broken if c.further is None else broken | (c.further >= self.refute_level)

    def still_breaks(self, c: Constraints) -> bool:
        """Whether half of a refutation's evidence stands, as it will unless a rare event came."""
        null = c.target - c.side * c.slack
        return bool(reaches(c.evalues, null, -c.side, self.refute_level / 2, True).any())

    def withdraw_refutation(self) -> None:
        self.tied, self.broken = self.tied | self.broken, np.zeros_like(self.broken)

    def settle(self, resolution: np.ndarray) -> None:
        """Count the open constraints as met at this resolution."""
        self.met_at = np.where(self.met_at > 0, self.met_at, resolution)

    def meets(self, c: Constraints, among: np.ndarray | bool) -> np.ndarray:
        evalues = c.holding or c.evalues
        return reaches(evalues, self._hold_null(c), c.side, self.hold_level, among)

    def judge(self, c: Constraints) -> Verdict | None:
        self.broken = self.breaks(c)
        if self.broken.any():
            return "refuted"
        # Rows that turn out to break an assumption void what was met under it.
        self.met_at = self.met_at * (c.may_hold & (c.premise == self._premise))
        self._premise = c.premise
        open_ = (self.met_at == 0) & c.may_hold
        met = self.meets(c, open_)
        self.met_at = np.where(met, c.resolution, self.met_at)
        if self.met_at.all():
            return "holds"
        if self.strict:
            e, side, target, level = c.evalues, c.side, c.target, self.refute_level
            step = side * c.resolution
            near = reaches(e, target + step, -side, level, open_ & ~met)
            self.tied = reaches(e, target - step, side, level, near)
            if self.tied.any():
                return "undecided"
        return None

    def _hold_null(self, c: Constraints) -> np.ndarray:
        return c.target + c.side * (c.slack if self.strict else -c.resolution)

    def rows_to_verdict(self, c: Constraints) -> float:
        """A forecast of the further rows needed. It plans work and never affects a verdict."""
        e = c.holding or c.evalues
        null = self._hold_null(c)
        spread = np.maximum(e.spread(null), c.evalues.spread(c.target))
        # In standard deviations, and clipped only to keep the arithmetic finite.
        # The claim is taken to be true until the rows say otherwise.
        room = np.clip(c.side * (c.evalues.estimate - c.target) / spread, -1e3, 1e3)
        noise = math.sqrt((4 + 2 * math.log(len(room))) / e.count)
        room = np.sign(room) * np.maximum(abs(room) - noise, 0)
        width = np.clip(c.resolution / spread, 1e-9, 1e3)
        gap = np.maximum(room, width) if self.strict else np.maximum(room + width, width / 2)
        seen = np.clip(c.side * (e.estimate - null) / spread, -1e3, 1e3)
        earned = e.count * gap * (seen - gap / 2)
        to_hold = np.where(self.met_at == 0, 2 * (self.hold_level + 1 - earned) / gap**2, 0)
        to_refute = 2 * (self.refute_level + 3) / min(room.min(), -1e-12) ** 2 - e.count
        return max(min(float(to_hold.max()), to_refute), 0)


def limits(c: Constraints, side: np.ndarray, pick: np.ndarray, level: float) -> np.ndarray:
    """Confidence limits on `side` of the estimates `pick`: the nearest values that are rejected."""
    e = c.evalues
    centre, rows = e.estimate[pick], np.arange(len(pick))
    error = np.maximum(e.spread(e.estimate), c.resolution)[pick] / math.sqrt(e.count)

    def bracket(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        width = offsets.shape[1]
        nulls = (centre[:, None] + side[:, None] * offsets).ravel()
        rejected = e.log_e(nulls, -side.repeat(width), pick.repeat(width)).reshape(-1, width)
        first = (rejected >= level).argmax(axis=1)
        outer = np.where(rejected[rows, first] >= level, offsets[rows, first], np.inf)
        return np.where(first > 0, offsets[rows, first - 1], 0), outer

    inner, outer = bracket(np.maximum(error, np.spacing(abs(centre)))[:, None] * _LADDER)
    for _ in range(_REFINEMENTS):
        span = np.where(np.isfinite(outer), outer - inner, 0)
        closer, found = bracket(inner[:, None] + span[:, None] * _SUBDIVISIONS)
        inner, outer = np.maximum(inner, closer), np.minimum(outer, found)
    return centre + side * (outer + np.broadcast_to(c.slack, e.estimate.shape)[pick])


# A limit is first bracketed at these multiples of the standard error. Each refinement cuts the
# bracket in eight, so three leave the interval at most 0.2% too wide.
_REFINEMENTS = 3
_LADDER = 2.0 ** np.array([0, 2, 3, 4, 5, 6, 8, 10, 14, 18, 24, 32, 48])
_SUBDIVISIONS = np.arange(1, 9) / 8


def reconcile(limit: np.ndarray, target: np.ndarray, side: float, broken: np.ndarray) -> np.ndarray:
    """Make the limit on `side` exclude the target exactly where the constraint was broken.

    The search for a limit stops a little wide, and the test at the target is the sharper one.
    """
    beyond = np.nextafter(target, -side * np.inf)
    narrow, wide = (np.minimum, np.maximum) if side > 0 else (np.maximum, np.minimum)
    return np.where(broken, narrow(limit, beyond), wide(limit, target))
