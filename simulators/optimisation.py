"""First-order, second-order and stochastic descent on losses whose minimum is known."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

import statclaims as sc
from simulators.methods.least_squares import predict, squared_norm
from simulators.methods.linear_model import fixed_design, noisy_labels

Numbers = tuple[float, ...]


class Quadratic:
    """The loss ½(w − w*)ᵀH(w − w*), with w* = (1, …, 1). Its methods take one w in each row.

    H has the given eigenvalues, along axes that are tilted off the coordinates.
    """

    def __init__(self, eigenvalues: Numbers) -> None:
        d = len(eigenvalues)
        axes, _ = np.linalg.qr(np.tri(d))  # a fixed orthogonal matrix
        self.hessian = axes @ np.diag(eigenvalues) @ axes.T
        self.minimiser = np.ones(d)

    def random_start(self, rng: Generator, reps: int, spread: float = 1.0) -> np.ndarray:
        return rng.normal(self.minimiser, spread, size=(reps, len(self.minimiser)))

    def value(self, w: np.ndarray) -> np.ndarray:
        error = w - self.minimiser
        return np.vecdot(error @ self.hessian, error) / 2

    def gradient(self, w: np.ndarray) -> np.ndarray:
        return (w - self.minimiser) @ self.hessian

    def squared_distance(self, w: np.ndarray) -> np.ndarray:
        return squared_norm(w - self.minimiser)


def gradient_descent(loss: Quadratic, w: np.ndarray, eta: float, steps: int) -> np.ndarray:
    for _ in range(steps):
        w = w - eta * loss.gradient(w)
    return w


def newton_step(w: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """w − H⁻¹g, with one Hessian for all rows or one for each."""
    return w - predict(np.linalg.inv(hessian), gradient)


def line_search_step(loss: Quadratic, w: np.ndarray) -> np.ndarray:
    """A gradient step of the size gᵀg/gᵀHg, which is the best along that line."""
    g = loss.gradient(w)
    eta = np.vecdot(g, g) / np.vecdot(g @ loss.hessian, g)
    return w - eta[:, None] * g


def draw_batches(rng: Generator, reps: int, z: Numbers, b: int, replace: bool) -> np.ndarray:
    """One mini-batch of b examples from z in each row."""
    if replace:
        return rng.choice(z, size=(reps, b))
    return rng.permuted(np.tile(z, (reps, 1)), axis=1)[:, :b]


def batch_gradient(w: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """The gradient of ½(w − zᵢ)², averaged over each row's batch."""
    return w - batch.mean(axis=1)


def descend(w: np.ndarray, batches: Iterable[np.ndarray], etas: Numbers) -> np.ndarray:
    """One gradient step on each batch in turn."""
    for batch, eta in zip(batches, etas, strict=True):
        w = w - eta * batch_gradient(w, batch)
    return w


@sc.simulator
def descent_errors(
    rng: Generator, reps: int, *, eigenvalues: Numbers, eta: float, steps: int
) -> dict[str, np.ndarray]:
    """‖w − w*‖² before and after gradient descent from w* + N(0, I), and the loss after it."""
    loss = Quadratic(eigenvalues)
    start = loss.random_start(rng, reps)
    end = gradient_descent(loss, start, eta, steps)
    return {
        "squared_distance_before": loss.squared_distance(start),
        "squared_distance": loss.squared_distance(end),
        "loss": loss.value(end),
    }


@sc.simulator
def newton_on_quadratic(
    rng: Generator, reps: int, *, eigenvalues: Numbers, spread: float
) -> np.ndarray:
    """‖w − w*‖ after one Newton step from a random start."""
    loss = Quadratic(eigenvalues)
    start = loss.random_start(rng, reps, spread)
    end = newton_step(start, loss.gradient(start), loss.hessian)
    return np.sqrt(loss.squared_distance(end))


@sc.simulator
def newton_on_quartic(rng: Generator, reps: int, *, spread: float) -> dict[str, np.ndarray]:
    """A random start, and where one Newton step on the loss w⁴ takes it."""
    w = rng.normal(0, spread, size=(reps, 1))
    gradient, curvature = 4 * w**3, 12 * w**2
    end = newton_step(w, gradient, curvature.reshape(reps, 1, 1))
    return {"start": w[:, 0], "end": end[:, 0]}


@sc.simulator
def one_step_progress(rng: Generator, reps: int, *, eigenvalues: Numbers) -> dict[str, np.ndarray]:
    """The share of the loss left by one line-search step, and by one step of size 1/L."""
    loss = Quadratic(eigenvalues)
    start = loss.random_start(rng, reps)
    before = loss.value(start)
    return {
        "line_search": loss.value(line_search_step(loss, start)) / before,
        "fixed": loss.value(gradient_descent(loss, start, 1 / max(eigenvalues), 1)) / before,
    }


@sc.simulator
def minibatch_gradient(
    rng: Generator, reps: int, *, z: Numbers, w: float, b: int, replace: bool
) -> np.ndarray:
    """The gradient at w of the loss ½(w − zᵢ)², from a random batch of b examples."""
    return batch_gradient(np.full(reps, w), draw_batches(rng, reps, z, b, replace))


@sc.simulator
def sgd_iterate(
    rng: Generator, reps: int, *, z: Numbers, start: float, b: int, etas: Numbers
) -> np.ndarray:
    """Where SGD on ½(w − zᵢ)² ends, after a step of each size in etas on a fresh batch of b."""
    batches = (draw_batches(rng, reps, z, b, replace=True) for _ in etas)
    return descend(np.full(reps, start), batches, etas)


@sc.simulator
def equal_cost_errors(
    rng: Generator, reps: int, *, z: Numbers, start: float, eta: float
) -> dict[str, np.ndarray]:
    """(w − z̄)² after n gradients, spent on one full step or on n single-example steps."""
    full = stochastic = np.full(reps, start)
    full = full - eta * batch_gradient(full, np.array([z]))
    for _ in range(len(z)):
        example = draw_batches(rng, reps, z, b=1, replace=True)
        stochastic = stochastic - eta * batch_gradient(stochastic, example)
    return {"full": (full - np.mean(z)) ** 2, "stochastic": (stochastic - np.mean(z)) ** 2}


def ridge_example_gradient(
    w: np.ndarray, x_i: np.ndarray, y_i: np.ndarray, lam: float, n: int
) -> np.ndarray:
    """The gradient of cᵢ(w) = ½(xᵢᵀw − yᵢ)² + λ‖w‖²/(2n), with one example in each row."""
    residual = np.vecdot(x_i, w) - y_i
    return residual[:, None] * x_i + lam / n * w


@sc.simulator
def sgd_ridge_weights(
    rng: Generator, reps: int, *, n: int, w: Numbers, sigma: float, lam: float, eta: float, t: int
) -> np.ndarray:
    """The weights after t single-example steps from 0, for y = Xw + N(0, σ²I) with XᵀX = nI."""
    x = fixed_design(n, len(w))
    y = noisy_labels(rng, reps, x @ w, sigma)
    fit = np.zeros((reps, len(w)))
    for _ in range(t):
        i = rng.integers(n, size=reps)
        x_i, y_i = x[i], y[np.arange(reps), i]
        fit = fit - eta * ridge_example_gradient(fit, x_i, y_i, lam, n)
    return fit
