"""Holding a mean with few rows: an exact test whose resolution is in true standard deviations.

An event of chance p moves a mean by at most σ√p, so "the mean of x is at most −δσ" can be tested
for every law of finite variance. With d = δ/√(1 + δ²), that null says that for some u > 0 the
mean of (1 + u·x)²/(1 − d²) = (1 + u·x)²(1 + δ²) is at most 1. Betting on that number is an e-value
for that u, and the least over u is one for the null. It grows with δ, so δ may follow the rows.
"""

import math

import numpy as np

# The share of its wealth that a bet risks on each row. Half suits most laws; the small ones survive
# many rows near −1/u, as skewed laws give.
STAKES = np.array([0.5, 0.9, 0.25, 0.1, 0.02, 0.004])
LOG_WEIGHTS = np.log([0.6, *[0.08] * 5])
# Values of u, in units of 1/rms(x). The null's own is d·rms(x)/√E[x²], which by Markov's inequality
# is beyond the last with a chance under 1e-6.
SCALES = np.append(0, 2.0 ** np.arange(-8, 10.1, 0.25))
GRID_ALLOWANCE = 1.005  # on δ, since the null's own u may lie between two of those
FINEST, COARSEST = 2.0**-8, 4.0
HALVINGS = 8  # of the range of log δ, which leaves it under 3%
# A variance needs a tail index over 2. At 500 rows Hill's estimate of it is 1.0 ± 0.2 for a Cauchy
# law, and 2.3 ± 0.4 for a lognormal.
LEAST_TAIL_INDEX = 1.5


def variance_looks_infinite(x: np.ndarray) -> np.ndarray:
    """By component, from Hill's (1975) estimate on the 1.5√n rows farthest from the median."""
    far = np.sort(abs(x - np.median(x, axis=1, keepdims=True)), axis=1)
    tail = far[:, -math.ceil(1.5 * math.sqrt(x.shape[1])) :]
    return np.nan_to_num(np.log(tail / tail[:, :1])).mean(axis=1) > 1 / LEAST_TAIL_INDEX


def finest_resolution(x: np.ndarray, level: float) -> float:
    """The least δ for which the evidence against "mean ≤ −δσ" is `level` nats; or infinity."""
    x = x / (abs(x).max() or 1)
    squares = (1 + np.outer(SCALES / (math.sqrt(x @ x / len(x)) or 1), x)) ** 2

    def log_e(squares: np.ndarray, delta: float, bets: slice) -> np.ndarray:
        stakes = STAKES[bets, None, None]
        logs = np.log(1 - stakes + stakes * (1 + delta**2) * squares).sum(axis=2)
        return np.logaddexp.reduce(logs + LOG_WEIGHTS[bets, None])

    low, high = FINEST, math.inf
    # The first bet alone settles most u, which then need no more work at any larger δ.
    squares = squares[log_e(squares, low, slice(1)) < level]
    for halving in range(HALVINGS + 1):
        delta = math.sqrt(low * high) if halving else COARSEST
        unsettled = squares[log_e(squares, delta, slice(1)) < level]
        unsettled = unsettled[log_e(unsettled, delta, slice(None)) < level]
        if not len(unsettled):
            high = delta
        elif halving:
            low, squares = delta, unsettled
        else:
            break
    return high * GRID_ALLOWANCE
