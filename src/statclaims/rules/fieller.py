"""E-values for a ratio of means, which is r exactly when a − r·b has mean 0 (Fieller, 1954).

Which side of r it lies on also depends on the sign of b's mean, so no evidence exceeds that for
the sign. A rate θ is the same ratio in other units: r = exp(θ·span).
"""

import math
from dataclasses import dataclass

import numpy as np

from statclaims.rules.comoments import CoMoments
from statclaims.rules.evalues import Bounded, Unbounded
from statclaims.rules.summaries import TINY, Moments

SIGN_SHARE = 0.1  # of an error rate, for each of the two signs that may have to be shown
LARGEST_EXPONENT = 200.0  # of a rate's ratio; it keeps products with rows finite
LARGEST_RATIO = math.exp(LARGEST_EXPONENT)
_TO_TERMS, _TO_SIGN = math.log(1 - 2 * SIGN_SHARE), math.log(SIGN_SHARE)


def ratio_at(value: np.ndarray, span: np.ndarray | None) -> np.ndarray:
    if span is None:
        return value
    return np.exp(np.clip(value * span, -LARGEST_EXPONENT, LARGEST_EXPONENT))


class Fieller:
    """The first two terms of `summary` are a − reference·b and b. `pick` lists components."""

    def __init__(self, summary: CoMoments, reference: np.ndarray, span: np.ndarray | None) -> None:
        self.summary, self.reference, self.span = summary, reference, span
        rest, b = summary.each.mean[:2]
        self.sign = np.where(b < 0, -1.0, 1.0)
        self.size = np.maximum(abs(b), abs(rest) / LARGEST_RATIO + 1 / LARGEST_RATIO**3)
        self.estimate = reference + self.sign * rest / self.size
        if span is not None:
            self.estimate = np.log(np.maximum(abs(self.estimate), 1 / LARGEST_RATIO)) / span

    def ratio(self, null: np.ndarray, pick: np.ndarray) -> np.ndarray:
        return ratio_at(null, None if self.span is None else self.span[pick])

    def weights(self, null: np.ndarray, pick: np.ndarray) -> np.ndarray:
        """Those of ±(a − r·b), with the sign that makes its mean grow with the ratio."""
        weights = np.zeros((len(self.summary.correlation), len(pick)))
        weights[0], weights[1] = 1, self.reference[pick] - self.ratio(null, pick)
        return weights * self.sign[pick]

    def scale(self, null: np.ndarray, pick: np.ndarray) -> np.ndarray:
        """The mean of those terms, for each unit by which the estimate exceeds `null`."""
        if self.span is None:
            return self.size[pick]
        span = self.span[pick]
        x = np.clip((self.estimate[pick] - null) * span, -LARGEST_EXPONENT, LARGEST_EXPONENT)
        secant = np.where(x == 0, 1, np.expm1(x) / x)
        return np.maximum(self.size[pick] * self.ratio(null, pick) * span * secant, TINY)

    def terms(self, null: np.ndarray, pick: np.ndarray) -> Moments:
        return self.summary.combined(self.weights(null, pick), pick)

    def spread(self, null: np.ndarray, pick: np.ndarray) -> np.ndarray:
        root = self.summary.root(self.weights(null, pick), pick)
        return np.maximum(root / self.scale(null, pick) / self.summary.each.count**0.5, TINY)


def for_signs(log_e: np.ndarray) -> np.ndarray:
    """The most evidence that a ratio may have, given that for its signs."""
    return log_e + _TO_SIGN


@dataclass(kw_only=True)
class UnboundedRatio(Unbounded):
    """The inherited arrays are in the ratio's units, and belong to the components `of`. Nominal."""

    fieller: Fieller
    of: np.ndarray
    ceiling: np.ndarray  # from `for_signs`

    def spread(self, null: np.ndarray) -> np.ndarray:
        return self.fieller.spread(null, self.of)

    def log_e(self, null: np.ndarray, side: np.ndarray, pick: np.ndarray) -> np.ndarray:
        j = self.of[pick]
        m, step = self.fieller.terms(null, j), self.resolution[pick] * self.fieller.scale(null, j)
        found = _against_zero(uncapped(m, step), side) + _TO_TERMS
        return np.minimum(np.minimum(found, self.ceiling[j]), self.count // self.rarest)


@dataclass
class BoundedRatio:
    """For a and b that both lie within `bounds`, by component. Exact."""

    count: int
    estimate: np.ndarray
    fieller: Fieller
    of: np.ndarray
    ceiling: np.ndarray
    bounds: np.ndarray  # (2, components)
    caution: np.ndarray  # in the rows' units

    def spread(self, null: np.ndarray) -> np.ndarray:
        return self.fieller.spread(null, self.of)

    def log_e(self, null: np.ndarray, side: np.ndarray, pick: np.ndarray) -> np.ndarray:
        j, fieller = self.of[pick], self.fieller
        m, ends = fieller.terms(null, j), self.bounds[:, j]
        corners = fieller.sign[j] * (ends[:, None] - fieller.ratio(null, j) * ends)
        low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
        bets = Bounded(m.count, m.mean, m.sd, low, high, self.caution[j])
        return np.minimum(_against_zero(bets, side) + _TO_TERMS, self.ceiling[j])


def uncapped(m: Moments, step: np.ndarray) -> Unbounded:
    """With no allowance for rare events, which the ratio makes once, at the end."""
    return Unbounded(m.count, m.mean, m.sd, m.low, m.high, step, rarest=1e-3)


def _against_zero(evalues: Bounded | Unbounded, side: np.ndarray) -> np.ndarray:
    return evalues.log_e(np.zeros(len(side)), side, np.arange(len(side)))


def log_e_of_sign(evalues: Bounded | Unbounded) -> np.ndarray:
    """The evidence that each mean has the sign of its estimate."""
    return _against_zero(evalues, np.where(evalues.estimate < 0, -1.0, 1.0))
