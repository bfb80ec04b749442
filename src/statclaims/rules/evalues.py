"""E-values against a null value of a mean, for three kinds of rows.

`log_e(null, side, pick)` is the evidence that the mean lies on `side` (+1 above, −1 below) of
`null`, for the entries `pick`. While the mean is at `null` or on its other side, the chance that
this ever reaches log(1/ε) is at most ε, whenever we look (Ville, 1939).

No mixture exceeds count·(estimate − null)²/(2·spread(null)²), so most looks need not work it out.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from statclaims.rules.summaries import TINY

# Alternatives lie at these multiples of the resolution from the null. The step of 1 decides a
# true claim; large steps refute gross errors early, and small ones end the cases in between.
STEPS = 2.0 ** np.array([-2, -1, 0, 1, 2, 3, 4, 5, 6, 8, 11, 14, 18])
LOG_WEIGHTS = np.log([0.05, 0.1, 0.6, *[0.04] * 6, *[0.0025] * 4])

# Unbounded rows are taken to have no decisive event rarer than one in this many.
RAREST_EVENT = 1000
# The tail beyond the farthest row is allowed to outweigh this many rows like it, times that row's
# share of the sum of squares. It is chosen by the audit, and costs light tails next to nothing.
UNSEEN_ROWS = 200
LARGEST_SHARE = 0.1  # of the sum of squares, for one row; beyond it the tails may be too heavy
# The most that the farthest row may move a bet. Past it, λS − λ²V/2 overstates its log gain.
LARGEST_STAKE = 0.25

_CAUTIONS = 2.0 ** np.arange(-8, 15)
_CAUTION_LOG_WEIGHTS = np.log([0.5, *[0.5 / len(_CAUTIONS)] * len(_CAUTIONS)])
_FLOOR = 1e-300


class EValues(Protocol):
    count: int
    estimate: np.ndarray

    def spread(self, null: np.ndarray) -> np.ndarray: ...

    def log_e(self, null: np.ndarray, side: np.ndarray, pick: np.ndarray) -> np.ndarray: ...


def _mix(terms: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
    terms = terms + log_weights
    top = terms.max(axis=1)
    return top + np.log(np.exp(terms - top[:, None]).sum(axis=1))


class Bernoulli:
    """Rows of 0 or 1: a mixture of likelihood ratios. Exact."""

    def __init__(self, count: int, hits: np.ndarray, resolution: np.ndarray) -> None:
        self.count, self.hits, self.resolution = count, hits, resolution
        self.estimate = hits / count
        self._variance = self.estimate * (1 - self.estimate)

    def spread(self, null: np.ndarray) -> np.ndarray:
        # KL(p‖m) ≤ (p − m)²/(2v), both for the least variance v between them and for v = m(1−m)/2.
        at_null, seen = null * (1 - null), self._variance
        return np.sqrt(np.maximum(np.maximum(np.minimum(at_null, seen), at_null / 2), _FLOOR))

    def log_e(self, null: np.ndarray, side: np.ndarray, pick: np.ndarray) -> np.ndarray:
        wins = np.where(side > 0, self.hits[pick], self.count - self.hits[pick])
        chance = np.where(side > 0, null, 1 - null)
        p = np.clip(chance, _FLOOR, 1)[:, None]
        q = np.minimum(p + self.resolution[pick, None] * STEPS, 1)
        gain, loss = np.log(q / p), np.log(np.maximum(1 - q, _FLOOR) / np.maximum(1 - p, _FLOOR))
        terms = wins[:, None] * gain + (self.count - wins)[:, None] * loss
        impossible = (chance < 0) | ((chance == 0) & (wins > 0))
        return np.where(impossible, np.inf, _mix(terms, LOG_WEIGHTS))


def hoeffding_radius(count: int, resolution: float, log_level: float) -> float:
    """How far a share of `count` trials may ever stray to one side, but for a chance e^−level."""
    stake = 4 * resolution * STEPS
    return float(((log_level - LOG_WEIGHTS) / (count * stake) + stake / 8).min())


@dataclass
class Bounded:
    """Rows within known bounds: a mixture of bets, by Fan, Grama and Liu's (2015) bound. Exact.

    A bet stakes λ = 1/(b + κ) on each row, where b is the most that it can lose and κ its
    caution. Half the weight is on the `caution` that a pilot found best, half on a fixed grid.
    """

    count: int
    estimate: np.ndarray
    sd: np.ndarray
    low: np.ndarray
    high: np.ndarray
    caution: np.ndarray

    def spread(self, null: np.ndarray) -> np.ndarray:
        outside = (null < self.low) | (null > self.high)
        return np.where(outside, TINY, np.maximum(self.sd, TINY))

    def log_e(self, null: np.ndarray, side: np.ndarray, pick: np.ndarray) -> np.ndarray:
        low, high = self.low[pick], self.high[pick]
        width = high - low
        loss = (np.where(side > 0, null - low, high - null) / width)[:, None]
        gap = np.clip(side * (self.estimate[pick] - null) / width, -2, 2)[:, None]
        caution = np.empty((len(pick), len(_CAUTION_LOG_WEIGHTS)))
        caution[:, 0] = np.clip(self.caution[pick] / width, 2.0**-30, 2.0**30)
        caution[:, 1:] = _CAUTIONS
        stake = 1 / (np.clip(loss, 0, 2) + caution)
        u = np.maximum(stake * np.minimum(loss, 2), 1e-6)
        penalty = stake**2 * (-np.log1p(-u) - u) / u**2
        squares = ((self.sd[pick] / width) ** 2)[:, None] + gap**2
        terms = self.count * (stake * gap - penalty * squares)
        return np.where(loss[:, 0] < 0, np.inf, _mix(terms, _CAUTION_LOG_WEIGHTS))


@dataclass
class Unbounded:
    """Any rows of finite variance: λS − λ²V/2, with λ taken from the rows judged. Nominal.

    Two caps stand in for the tail not yet seen: no row moves a bet by more than a quarter, and
    n rows give at most n/`rarest`, the log of the odds against missing an event that rare.
    The nearer one row comes to dominating the sum of squares, the more S is marked down too.
    """

    count: int
    estimate: np.ndarray
    sd: np.ndarray
    low: np.ndarray
    high: np.ndarray
    resolution: np.ndarray
    rarest: float = RAREST_EVENT

    def spread(self, null: np.ndarray) -> np.ndarray:
        return np.maximum(self.sd, TINY)

    def log_e(self, null: np.ndarray, side: np.ndarray, pick: np.ndarray) -> np.ndarray:
        reach = np.maximum(np.maximum(self.high[pick] - null, null - self.low[pick]), TINY)
        peak = np.maximum(self.high - self.estimate, self.estimate - self.low)
        share = np.minimum(peak / np.maximum(self.sd, TINY), self.count**0.5) ** 2 / self.count
        unseen = (peak * (UNSEEN_ROWS * np.minimum(share, LARGEST_SHARE) / self.count))[pick]
        gap = (side * (self.estimate[pick] - null) / reach)[:, None]
        variance = ((self.sd[pick] / reach) ** 2)[:, None]
        step = np.clip(self.resolution[pick] / reach, 1e-100, 1e100)[:, None] * STEPS
        stake = np.minimum(step / (variance + step**2), LARGEST_STAKE)
        edge = gap - (unseen / reach)[:, None]
        terms = self.count * (stake * edge - stake**2 * (variance + gap**2) / 2)
        return np.minimum(_mix(terms, LOG_WEIGHTS), self.count // self.rarest)
