"""Optimal predictions under a loss, and the sampling behaviour of least squares."""

import numpy as np
from numpy.random import Generator

import statclaims as sc
from simulators.methods.least_squares import mean_squared_error, ols, predict, squared_norm
from simulators.methods.linear_model import fixed_design, noisy_labels


@sc.simulator
def decision_costs(
    rng: Generator, reps: int, *, a: float, b: float, t: float
) -> dict[str, np.ndarray]:
    """The cost of one decision about y ~ Bern(p), p ~ U(0, 1): a false 1 costs a, a false 0 b.

    `threshold` says 1 when p > t; `bayes` says whichever label has the lower expected cost.
    """
    p = rng.random(reps)
    y = rng.random(reps) < p

    def cost(says_one: np.ndarray) -> np.ndarray:
        return a * (says_one & ~y) + b * (~says_one & y)

    return {"threshold": cost(p > t), "bayes": cost(a * (1 - p) < b * p)}


@sc.simulator
def prediction_losses(
    rng: Generator, reps: int, *, offsets: tuple[float, ...]
) -> dict[str, np.ndarray]:
    """The losses of predicting f(x) + a, for each offset a, when y = f(x) + Exp(1) and f = x²."""
    x = rng.standard_normal((reps, 1))
    f = np.square(x)
    y = f + rng.exponential(size=(reps, 1))
    prediction = f + offsets
    return {"squared": (y - prediction) ** 2, "absolute": abs(y - prediction)}


def gaussian_log_likelihood(residual: np.ndarray, sigma: float) -> np.ndarray:
    """The log-density of n independent N(0, σ²) residuals."""
    n = residual.shape[1]
    return -n / 2 * np.log(2 * np.pi * sigma**2) - squared_norm(residual) / (2 * sigma**2)


def laplace_log_likelihood(residual: np.ndarray, b: float) -> np.ndarray:
    """The log-density of n independent Laplace residuals of scale b."""
    n = residual.shape[1]
    return -n * np.log(2 * b) - abs(residual).sum(axis=1) / b


@sc.simulator
def gaussian_likelihoods(
    rng: Generator,
    reps: int,
    *,
    n: int,
    w: tuple[float, ...],
    sigma: float,
    rho: float,
    step: float,
) -> dict[str, np.ndarray]:
    """The log-likelihood of the OLS fit ŵ, of the truth w, and of a rival ŵ + N(0, step²·I)."""
    x = fixed_design(n, len(w), rho)
    y = noisy_labels(rng, reps, x @ w, sigma)
    fit = ols(x, y)
    weights = {"fit": fit, "truth": np.array(w), "rival": rng.normal(fit, step)}
    return {name: gaussian_log_likelihood(y - predict(x, v), sigma) for name, v in weights.items()}


@sc.simulator
def laplace_likelihoods(
    rng: Generator, reps: int, *, n: int, w: float, b: float
) -> dict[str, np.ndarray]:
    """The log-likelihood of four values of w, given n labels y = w + Laplace noise of scale b.

    They are the median, the mean (which is the least-squares fit), the truth, and a rival near the
    median.
    """
    y = rng.laplace(w, b, size=(reps, n))
    median, mean = np.median(y, axis=1, keepdims=True), y.mean(axis=1, keepdims=True)
    values: dict[str, float | np.ndarray]
    values = {"median": median, "mean": mean, "truth": w, "rival": rng.normal(median, 0.05)}
    return {name: laplace_log_likelihood(y - v, b) for name, v in values.items()}


@sc.simulator
def ols_weights(
    rng: Generator,
    reps: int,
    *,
    n: int,
    w: tuple[float, ...],
    sigma: float | tuple[float, ...],
    rho: float = 0.0,
) -> np.ndarray:
    """The OLS weights on a fixed design. σ is one noise level, or one for each row."""
    x = fixed_design(n, len(w), rho)
    return ols(x, noisy_labels(rng, reps, x @ w, sigma))


@sc.simulator
def slope_from_queries(
    rng: Generator, reps: int, *, n: int, w: float, sigma: float, far: float, peek: bool
) -> dict[str, np.ndarray]:
    """The OLS slope of y = wx + noise, and Σx², when the learner picks its own inputs.

    The first query is x = 1, and the other n − 1 go to `far` or to 1/`far`. With `peek` they go
    far if the first label was positive; otherwise a coin decides.
    """
    x, y = np.ones((reps, n)), np.zeros((reps, n))
    y[:, 0] = rng.normal(w, sigma, size=reps)
    go_far = y[:, 0] > 0 if peek else rng.choice([True, False], size=reps)
    x[:, 1:] = np.where(go_far, far, 1 / far)[:, None]
    y[:, 1:] = rng.normal(w * x[:, 1:], sigma)
    return {"slope": np.vecdot(x, y) / squared_norm(x), "sum_of_squares": squared_norm(x)}


@sc.simulator
def random_design_errors(
    rng: Generator, reps: int, *, n: int, w: tuple[float, ...], sigma: float, m: int = 1
) -> dict[str, np.ndarray]:
    """OLS on n inputs x ~ N(0, I): ‖ŵ − w‖², and the MSE on those inputs and on m fresh ones."""
    x, x_test = rng.standard_normal((reps, n, len(w))), rng.standard_normal((reps, m, len(w)))
    y, y_test = noisy_labels(rng, reps, x @ w, sigma), noisy_labels(rng, reps, x_test @ w, sigma)
    fit = ols(x, y)
    return {
        "squared_error": squared_norm(fit - w),
        "train": mean_squared_error(y, predict(x, fit)),
        "test": mean_squared_error(y_test, predict(x_test, fit)),
    }
