"""Point estimators, concentration intervals and the Beta posterior of a coin."""

import numpy as np
from numpy.random import Generator
from scipy import special, stats

import statclaims as sc
from simulators.methods.laws import Bernoulli, Law, Normal


def variance_mle(x: np.ndarray) -> np.ndarray:
    """Σ(xᵢ − x̄)²/n for each row."""
    xbar = x.mean(axis=1, keepdims=True)
    return ((x - xbar) ** 2).mean(axis=1)


def normal_log_likelihood(x: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Σ ln p(xᵢ) for each row, under its own N(mean, variance)."""
    return stats.norm.logpdf(x, mean[:, None], np.sqrt(variance)[:, None]).sum(axis=1)


def chebyshev_radius(variance: float, n: int, delta: float) -> float:
    """The half-width σ/√(nδ) of Chebyshev's interval for a mean."""
    return np.sqrt(variance / (n * delta))


def hoeffding_radius(n: int, delta: float) -> float:
    """The half-width √(ln(2/δ)/2n) of Hoeffding's interval for a mean of values in [0, 1]."""
    return np.sqrt(np.log(2 / delta) / (2 * n))


def beta_update(
    a: float, b: float, heads: np.ndarray, tails: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The parameters of the posterior of a coin's bias, from a Beta(a, b) prior."""
    return a + heads, b + tails


def beta_mode(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Where the Beta(a, b) density peaks, for a, b > 1."""
    return (a - 1) / (a + b - 2)


@sc.simulator
def sample_mean(rng: Generator, reps: int, *, law: Law, n: int) -> np.ndarray:
    """The mean of n independent draws."""
    return law.draw(rng, (reps, n)).mean(axis=1)


@sc.simulator
def correlated_sample_mean(
    rng: Generator, reps: int, *, mu: float, sigma: float, rho: float, n: int
) -> np.ndarray:
    """The mean of n draws from N(μ, σ²) that share one shock, giving each pair correlation ρ."""
    shared = rng.normal(mu, sigma * np.sqrt(rho), (reps, 1))
    own = rng.normal(0, sigma * np.sqrt(1 - rho), (reps, n))
    return (shared + own).mean(axis=1)


@sc.simulator
def cauchy_sample_mean(rng: Generator, reps: int, *, n: int) -> np.ndarray:
    """The mean of n standard Cauchy draws."""
    return rng.standard_cauchy((reps, n)).mean(axis=1)


@sc.simulator
def fitted_variance(rng: Generator, reps: int, *, law: Law, n: int) -> np.ndarray:
    """The variance of n draws, with divisor n."""
    return variance_mle(law.draw(rng, (reps, n)))


@sc.simulator
def normal_fit_and_rival(
    rng: Generator, reps: int, *, law: Normal, n: int, shift: float, stretch: float
) -> dict[str, np.ndarray]:
    """Log-likelihoods of the fit (x̄, σ̂²) and of the rival (x̄ + shift·σ̂, stretch·σ̂²)."""
    x = law.draw(rng, (reps, n))
    mean, variance = x.mean(axis=1), variance_mle(x)
    return {
        "fit": normal_log_likelihood(x, mean, variance),
        "rival": normal_log_likelihood(x, mean + shift * np.sqrt(variance), stretch * variance),
    }


@sc.simulator
def uniform_endpoint(rng: Generator, reps: int, *, theta: float, n: int) -> dict[str, np.ndarray]:
    """Two estimates of θ from n draws of U(0, θ): the largest, and twice the first."""
    x = rng.uniform(0, theta, (reps, n))
    return {"maximum": x.max(axis=1), "twice_first": 2 * x[:, 0]}


@sc.simulator
def shrinkage_errors(
    rng: Generator, reps: int, *, law: Law, n: int, c: float
) -> dict[str, np.ndarray]:
    """The squared errors of x̄ and of c·x̄ as estimates of the mean."""
    xbar = law.draw(rng, (reps, n)).mean(axis=1)
    return {"plain": (xbar - law.mean) ** 2, "shrunk": (c * xbar - law.mean) ** 2}


@sc.simulator
def chebyshev_interval_misses(
    rng: Generator, reps: int, *, law: Law, n: int, delta: float
) -> np.ndarray:
    """Whether the open interval x̄ ± σ/√(nδ) misses the mean."""
    xbar = law.draw(rng, (reps, n)).mean(axis=1)
    return abs(xbar - law.mean) >= chebyshev_radius(law.variance, n, delta)


@sc.simulator
def hoeffding_interval_covers(
    rng: Generator, reps: int, *, law: Law, n: int, delta: float
) -> np.ndarray:
    """Whether x̄ ± √(ln(2/δ)/2n) contains the mean, for a law on [0, 1]."""
    xbar = law.draw(rng, (reps, n)).mean(axis=1)
    return abs(xbar - law.mean) < hoeffding_radius(n, delta)


@sc.simulator
def coin_estimates(
    rng: Generator, reps: int, *, p: float, n: int, a: float, b: float
) -> dict[str, np.ndarray]:
    """The MLE of a coin's bias from n flips, and its MAP estimate under a Beta(a, b) prior."""
    heads = Bernoulli(p).draw(rng, (reps, n)).sum(axis=1)
    return {"MLE": heads / n, "MAP": beta_mode(*beta_update(a, b, heads, n - heads))}


@sc.simulator
def posterior_rank(
    rng: Generator, reps: int, *, a: float, b: float, n: int, times_counted: int = 1
) -> dict[str, np.ndarray]:
    """The posterior cdf at the true bias, for a coin drawn from Beta(a, b) and flipped n times.

    The update is Bayes' rule when each flip is counted once.
    """
    p = rng.beta(a, b, reps)
    heads = (rng.random((reps, n)) < p[:, None]).sum(axis=1)
    posterior = beta_update(a, b, times_counted * heads, times_counted * (n - heads))
    return {"rank": special.betainc(*posterior, p), "heads": heads}
