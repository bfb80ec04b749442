"""Bayesian linear regression with known noise, and how often its credible intervals are right."""

import numpy as np
from numpy.random import Generator
from scipy import special

import statclaims as sc
from simulators.methods.least_squares import predict
from simulators.methods.linear_model import fixed_design, noisy_labels


def posterior(
    x: np.ndarray, y: np.ndarray, *, sigma: float, sigma0: float, mu0: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior of w under the prior N(μ₀, σ₀²I): each row's mean, and the one covariance.

    Σ = (XᵀX/σ² + I/σ₀²)⁻¹ and μ = Σ(Xᵀy/σ² + μ₀/σ₀²).
    """
    d = x.shape[1]
    covariance = np.linalg.inv(x.T @ x / sigma**2 + np.eye(d) / sigma0**2)
    mean = (y @ x / sigma**2 + mu0 / sigma0**2) @ covariance
    return mean, covariance


@sc.simulator
def credible_interval_covers(
    rng: Generator,
    reps: int,
    *,
    n: int,
    sigma: float,
    sigma0: float,
    w_mean: float,
    w_sd: float,
    mu0: float = 0.0,
    level: float = 0.95,
) -> np.ndarray:
    """Whether the central credible interval for a scalar weight contains it.

    The analyst's prior is N(μ₀, σ₀²), while the weight really comes from N(w_mean, w_sd²):
    w_sd = 0 holds it fixed. The n inputs are fixed, with Σx² = n.
    """
    x = fixed_design(n, 1)
    w = rng.normal(w_mean, w_sd, size=reps)
    y = noisy_labels(rng, reps, np.outer(w, x), sigma)
    mean, covariance = posterior(x, y, sigma=sigma, sigma0=sigma0, mu0=mu0)
    mu_n, sigma_n = mean[:, 0], np.sqrt(covariance[0, 0])
    z = special.ndtri((1 + level) / 2)  # the normal quantile: 1.96 for 95%
    return abs(w - mu_n) <= z * sigma_n


@sc.simulator
def prediction_misses(
    rng: Generator,
    reps: int,
    *,
    n: int,
    query: tuple[float, ...],
    sigma: float,
    sigma0: float,
    rho: float = 0.0,
) -> dict[str, np.ndarray]:
    """How far the prediction xᵀμ at the query x misses, for w drawn from the prior.

    `function` is its miss of xᵀw, and `label` its miss of a new label. `variance` is xᵀΣx.
    """
    x = fixed_design(n, len(query), rho)
    w = rng.normal(0, sigma0, size=(reps, len(query)))
    y = noisy_labels(rng, reps, predict(x, w), sigma)
    mean, covariance = posterior(x, y, sigma=sigma, sigma0=sigma0)
    prediction, variance = mean @ query, query @ covariance @ query
    f = w @ query
    label = rng.normal(f, sigma)
    return {
        "function": f - prediction,
        "label": label - prediction,
        "variance": np.full(reps, variance),
    }
