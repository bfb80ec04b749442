"""A mergeable summary of several terms at once, which gives that of any weighted sum of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from statclaims.rules.rounding import EPS
from statclaims.rules.summaries import TINY, Moments

CANCELLATION = 16 * EPS  # of the largest part of a variance, below which the sum is only rounding


def _arrays(m: Moments) -> tuple[np.ndarray, ...]:
    return m.mean, m.root, m.low, m.high, m.ulp


def select(m: Moments, index: Any) -> Moments:
    return Moments(m.count, *(x[index] for x in _arrays(m)))


def joined(parts: list[Moments]) -> Moments:
    """Those of different components of the same rows, as one."""
    return Moments(parts[0].count, *map(np.concatenate, zip(*map(_arrays, parts), strict=True)))


@dataclass(frozen=True, slots=True)
class CoMoments:
    """The arrays of `each` have the shape (terms, components)."""

    each: Moments
    correlation: np.ndarray  # (terms, terms, components)

    @classmethod
    def of(cls, terms: np.ndarray, flat: Moments) -> Self:
        """From `terms` of shape (terms, components, count), and their moments one by one."""
        each = select(flat, np.arange(len(flat.mean)).reshape(terms.shape[:2]))
        z = terms - each.mean[..., None]
        z /= np.maximum(each.root, TINY)[..., None]
        return cls(each, np.vecdot(z[:, None], z))

    def __add__(self, other: Self) -> Self:
        a, b, each = self.each, other.each, self.each + other.each
        between = (b.mean - a.mean) * (a.count * b.count / each.count) ** 0.5
        ours, theirs, shift = np.array([a.root, b.root, between]) / np.maximum(each.root, TINY)
        return type(self)(
            each,
            ours[:, None] * ours * self.correlation
            + theirs[:, None] * theirs * other.correlation
            + shift[:, None] * shift,
        )

    def root(self, weights: np.ndarray, pick: np.ndarray) -> np.ndarray:
        """That of the weighted sum, for the components `pick`."""
        parts = weights * self.each.root[:, pick]
        scale = np.maximum(abs(parts).max(axis=0), TINY)
        parts /= scale
        squares = np.einsum("ak,abk,bk->k", parts, self.correlation[..., pick], parts)
        return scale * np.sqrt(np.maximum(squares, CANCELLATION))

    def combined(self, weights: np.ndarray, pick: np.ndarray) -> Moments:
        """Those of the weighted sum. Its `low` and `high` are bounds, which no row need reach."""
        m = select(self.each, (slice(None), pick))
        ends = weights * m.low, weights * m.high
        return Moments(
            m.count,
            (weights * m.mean).sum(axis=0),
            self.root(weights, pick),
            np.minimum(*ends).sum(axis=0),
            np.maximum(*ends).sum(axis=0),
            (abs(weights) * m.ulp).max(axis=0),
        )
