"""The split of test error into bias, variance and noise, and double descent beyond it."""

from typing import Literal

import numpy as np
from numpy.polynomial import legendre, polynomial
from numpy.random import Generator

import statclaims as sc
from simulators.methods.least_squares import (
    mean_squared_error,
    min_norm,
    ols,
    predict,
    ridge,
    squared_norm,
)
from simulators.methods.linear_model import noisy_labels


@sc.simulator
def shrunk_mean(
    rng: Generator, reps: int, *, f: float, c: float, n: int, sigma: float
) -> dict[str, np.ndarray]:
    """The prediction c·ȳ from n labels f + N(0, σ²), and its squared error on a fresh label."""
    y = rng.normal(f, sigma, size=(reps, n))
    prediction = c * y.mean(axis=1)
    fresh = rng.normal(f, sigma, size=reps)
    return {"prediction": prediction, "test error": (fresh - prediction) ** 2}


@sc.simulator
def polynomial_errors(
    rng: Generator, reps: int, *, truth: tuple[float, ...], k: int, n: int, sigma: float
) -> dict[str, np.ndarray]:
    """OLS on 1, x, …, xᵏ at n evenly spaced points of [−1, 1], with errors averaged over them.

    `truth` holds the coefficients of f, constant first. A second set of labels gives the test
    error, the error of f itself, and a second fit. Two independent fits u and v estimate the
    variance by (u − v)²/2 and the squared bias by (u − f)(v − f).
    """
    points = np.linspace(-1, 1, n)
    x, f = polynomial.polyvander(points, k), polynomial.polyval(points, truth)
    y, fresh = noisy_labels(rng, reps, f, sigma), noisy_labels(rng, reps, f, sigma)
    u, v = predict(x, ols(x, y)), predict(x, ols(x, fresh))
    return {
        "training error": mean_squared_error(y, u),
        "test error": mean_squared_error(fresh, u),
        "best error": mean_squared_error(fresh, f),
        "variance": mean_squared_error(u, v) / 2,
        "squared bias": ((u - f) * (v - f)).mean(axis=1),
    }


@sc.simulator
def min_norm_risk(
    rng: Generator, reps: int, *, n: int, p: int, w: tuple[float, ...], sigma: float
) -> np.ndarray:
    """The test MSE of minimum-norm least squares that sees only the first p features.

    The data are x ~ N(0, I) and y = xᵀw + N(0, σ²), for which the test MSE is σ² + ‖ŵ − w‖².
    """
    x = rng.standard_normal((reps, n, len(w)))
    y = noisy_labels(rng, reps, x @ w, sigma)
    w_hat = np.zeros((reps, len(w)))
    w_hat[:, :p] = min_norm(x[..., :p], y)
    return sigma**2 + squared_norm(w_hat - w)


@sc.simulator(block=128)
def polynomial_fits(
    rng: Generator,
    reps: int,
    *,
    n: int,
    sigma: float,
    degrees: tuple[int, ...],
    basis: Literal["legendre", "monomial"] = "legendre",
) -> dict[str, np.ndarray]:
    """The training MSE and excess risk of minimum-norm fits, with a column for each degree.

    The truth is f = 4x³ − 3x, seen at n inputs x ~ U(−1, 1). Excess risk is the mean of (ŷ − f)²
    over 200 test inputs. Legendre polynomials have Pₖ(1) = 1.
    """
    f = polynomial.Polynomial([0, -3, 0, 4])
    expand = {"legendre": legendre.legvander, "monomial": polynomial.polyvander}[basis]
    x, grid = rng.uniform(-1, 1, size=(reps, n)), np.linspace(-0.995, 0.995, 200)
    y = noisy_labels(rng, reps, f(x), sigma)
    errors, risks = [], []
    for degree in degrees:
        features = expand(x, degree)
        w = min_norm(features, y, svd=basis == "monomial")  # Powers of x are nearly collinear.
        errors.append(mean_squared_error(y, predict(features, w)))
        risks.append(mean_squared_error(f(grid), predict(expand(grid, degree), w)))
    return {"training error": np.column_stack(errors), "excess risk": np.column_stack(risks)}


@sc.simulator(block=16)
def relu_excess_risk(
    rng: Generator,
    reps: int,
    *,
    n: int,
    d: int,
    sigma: float,
    widths: tuple[int, ...],
    lam: float = 0.0,
) -> np.ndarray:
    """The mean of (ŷ − x₁)² over 50 test inputs, for a random ReLU network of each width.

    Inputs are N(0, I) and y = x₁ + noise. The hidden weights stay at their N(0, 1) draws; the
    output weights are fitted by minimum-norm least squares, or by ridge if λ > 0.
    """
    x, x_test = rng.standard_normal((reps, n, d)), rng.standard_normal((reps, 50, d))
    y = noisy_labels(rng, reps, x[..., 0], sigma)
    risks = []
    for width in widths:
        v = rng.standard_normal((reps, d, width))
        hidden, hidden_test = np.maximum(x @ v, 0), np.maximum(x_test @ v, 0)
        w = ridge(hidden, y, lam) if lam else min_norm(hidden, y)
        risks.append(mean_squared_error(x_test[..., 0], predict(hidden_test, w)))
    return np.column_stack(risks)


@sc.simulator
def interpolator_errors(
    rng: Generator, reps: int, *, n: int, p: int, variance: float, sigma: float
) -> dict[str, np.ndarray]:
    """The training MSE and excess risk of the minimum-norm fit to y = x₁ + noise.

    Beside x₁ ~ N(0, 1) there are p useless Gaussian features of the given variance.
    """
    real = rng.standard_normal((reps, n))
    useless = rng.normal(0, np.sqrt(variance), size=(reps, n, p))
    x, y = np.dstack([real, useless]), noisy_labels(rng, reps, real, sigma)
    w = min_norm(x, y)
    return {
        "training error": mean_squared_error(y, predict(x, w)),
        "excess risk": (w[:, 0] - 1) ** 2 + variance * squared_norm(w[:, 1:]),
    }
