"""Sums of correlated variables, Bayes' rule and a common cause."""

import numpy as np
from numpy.random import Generator

import statclaims as sc
from simulators.methods.laws import Law, correlated_pair

Pair = tuple[float, float]


@sc.simulator
def weighted_sum(
    rng: Generator, reps: int, *, law: Law, weights: Pair, means: Pair, sds: Pair, rho: float
) -> np.ndarray:
    """aX + bY, for X and Y with the given means, standard deviations and correlation."""
    u, v = correlated_pair(rng, (reps,), law, rho)
    x, y = means[0] + sds[0] * u, means[1] + sds[1] * v
    a, b = weights
    return a * x + b * y


@sc.simulator
def waiting_time(rng: Generator, reps: int, *, prior: float, rates: Pair) -> dict[str, np.ndarray]:
    """A class Y ~ Bernoulli(prior), then a wait X ~ Exp(rates[Y])."""
    y = rng.random(reps) < prior
    x = rng.exponential(scale=1 / np.where(y, rates[1], rates[0]))
    return {"y": y, "x": x}


@sc.simulator
def common_cause(rng: Generator, reps: int, *, prior: float, p: Pair) -> dict[str, np.ndarray]:
    """A cause Z ~ Bernoulli(prior), then two separate flips X and Y of a coin with bias p[Z]."""
    z = rng.random(reps) < prior
    bias = np.where(z, p[1], p[0])
    x = rng.random(reps) < bias
    y = rng.random(reps) < bias
    return {"x": x, "y": y, "z": z}
