"""Plain estimates with 95% intervals, for a number of rows that was fixed in advance.

They describe, and decide nothing. Rows have the shape (components, count), and each result has
the shape (3, components): the estimate, and its interval's ends.
"""

from typing import Any

import numpy as np

Z = 1.959963984540054


def wilson(p: Any, n: Any) -> tuple[Any, Any]:
    """A share's interval, which has a width even when no replication missed."""
    centre, reach = n * p + Z**2 / 2, Z * np.sqrt(n * p * (1 - p) + Z**2 / 4)
    return (centre - reach) / (n + Z**2), (centre + reach) / (n + Z**2)


def chance(events: np.ndarray) -> np.ndarray:
    p = events.mean(axis=1)
    return np.array([p, *wilson(p, events.shape[1])]).clip(0, 1)


def mean(x: np.ndarray) -> np.ndarray:
    return chance(x) if x.dtype == bool else _around(x.mean(axis=1, dtype=float), x)


def covariance(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    count = x.shape[1]
    return mean(_centred(x) * _centred(y) * (count / (count - 1)))


def correlation(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    u, v = (z / z.std(axis=1, keepdims=True) for z in map(_centred, (x, y)))
    r = (u * v).mean(axis=1)
    return _around(r, u * v - r[:, None] * (u**2 + v**2) / 2).clip(-1, 1)


def ratio(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    below = y.mean(axis=1, keepdims=True, dtype=float)
    r = x.mean(axis=1, keepdims=True, dtype=float) / below
    return _around(r[:, 0], (x - r * y) / below)


def quantile(x: np.ndarray, q: np.ndarray) -> np.ndarray:
    """An end beyond the rows is infinite."""
    count, edge = x.shape[1], np.full((len(x), 1), np.inf)
    ordered = np.hstack([-edge, np.sort(x, axis=1), edge])
    reach = Z * np.sqrt(count * q * (1 - q))
    ranks = [np.ceil(count * q), np.floor(count * q - reach), np.ceil(count * q + reach) + 1]
    return ordered[np.arange(len(x)), np.clip(ranks, 0, count + 1).astype(int)]


def _centred(x: np.ndarray) -> np.ndarray:
    return x - x.mean(axis=1, keepdims=True, dtype=float)


def _around(estimate: np.ndarray, influence: np.ndarray) -> np.ndarray:
    reach = Z * influence.std(axis=1, ddof=1, dtype=float) / np.sqrt(influence.shape[1])
    return np.array([estimate, estimate - reach, estimate + reach])
