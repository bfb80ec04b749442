"""Data for linear regression: fixed designs, and labels y = Xw + noise."""

from functools import lru_cache

import numpy as np
from numpy.random import Generator


def design_with_correlation(n: int, correlation: np.ndarray) -> np.ndarray:
    """An n×d design, n ≥ d, for which XᵀX/n is the given matrix C.

    Cosine waves of d frequencies make orthogonal columns U, with UᵀU = nI. If C = LLᵀ, then
    X = ULᵀ has XᵀX = nC.
    """
    d = len(correlation)
    if n < d:
        raise ValueError(f"A design with d={d} independent columns needs n ≥ {d}, but n={n}.")
    times, frequencies = np.arange(0.5, n), np.arange(0.5, d)
    waves = np.sqrt(2) * np.cos(np.pi * np.outer(times, frequencies) / n)
    return waves @ np.linalg.cholesky(correlation).T


@lru_cache(maxsize=64)
def fixed_design(n: int, d: int, rho: float = 0.0) -> np.ndarray:
    """The n×d design with (XᵀX)ᵢⱼ = n·ρ^|i−j|. At ρ = 0 it is orthogonal: XᵀX = nI."""
    correlation = np.array([[rho ** abs(i - j) for j in range(d)] for i in range(d)])
    x = design_with_correlation(n, correlation)
    x.flags.writeable = False  # Every caller gets the same cached array.
    return x


def noisy_labels(
    rng: Generator, reps: int, f: np.ndarray, sigma: float | tuple[float, ...]
) -> np.ndarray:
    """f + N(0, σ²), of shape (reps, n), where f holds the n noise-free labels."""
    n = f.shape[-1]
    return f + rng.normal(0, sigma, size=(reps, n))
