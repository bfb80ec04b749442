"""Mergeable summaries of rows. Rows arrive as an array of shape (components, count)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

TINY = float(np.finfo(float).smallest_subnormal)


@dataclass(frozen=True, slots=True)
class Counts:
    """How many of `count` trials were hits, for each of several events."""

    count: int
    hits: np.ndarray

    def __add__(self, other: Self) -> Self:
        return type(self)(self.count + other.count, self.hits + other.hits)


@dataclass(frozen=True, slots=True)
class Moments:
    count: int
    mean: np.ndarray
    root: np.ndarray  # √Σ(x − mean)², which neither overflows nor underflows where x does not
    low: np.ndarray
    high: np.ndarray
    ulp: np.ndarray  # float64's rounding error in a row of the usual size
    magnitude: np.ndarray | None = None  # if x is a − b, the mean of (|a| + |b|)/2

    @classmethod
    def of(cls, x: np.ndarray, ulp: np.ndarray | None = None) -> Self:
        low, high = x.min(axis=1), x.max(axis=1)
        mean = np.minimum(np.maximum(x.sum(axis=1) / x.shape[1], low), high)
        scale = np.maximum(high - low, TINY)
        z = x - mean[:, None]
        z /= scale[:, None]
        root = scale * np.sqrt(np.einsum("kn,kn->k", z, z))
        if ulp is None:
            ulp = np.spacing(np.hypot(mean, root / x.shape[1] ** 0.5))
        return cls(x.shape[1], mean, root, low, high, ulp)

    def __add__(self, other: Self) -> Self:
        """The pooled moments (Chan, Golub and LeVeque, 1979)."""
        count, shift = self.count + other.count, other.mean - self.mean
        between = shift * (self.count * other.count / count) ** 0.5
        magnitude = None
        if self.magnitude is not None and other.magnitude is not None:
            magnitude = self.magnitude + (other.magnitude - self.magnitude) * (other.count / count)
        return type(self)(
            count,
            self.mean + shift * (other.count / count),
            np.hypot(np.hypot(self.root, other.root), between),
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            np.maximum(self.ulp, other.ulp),
            magnitude,
        )

    @property
    def sd(self) -> np.ndarray:
        return self.root / self.count**0.5

    def reach(self, centre: np.ndarray | float) -> np.ndarray:
        """How far the farthest row lies from `centre`."""
        return np.maximum(self.high - centre, centre - self.low)
