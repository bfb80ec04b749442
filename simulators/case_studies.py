"""Fixed bases, a small network, noisy labels and mixtures."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.special import expit

import statclaims as sc
from simulators.methods import logistic
from simulators.methods.least_squares import mean_squared_error, ols, predict
from simulators.methods.logistic import CORNERS, XOR

Outputs = dict[str, np.ndarray]

XOR_INPUTS = np.column_stack([CORNERS, np.ones(4)])


def polynomial_basis(x: np.ndarray, p: int) -> np.ndarray:
    """1, x, x², …: the first p, as columns."""
    return np.vander(x, p, increasing=True)


def radial_basis(x: np.ndarray, p: int) -> np.ndarray:
    """Gaussian bumps of width 1/p, at the middles of p equal stretches of [0, 1]."""
    centres, width = (np.arange(p) + 0.5) / p, 1 / p
    return np.exp(-(((x[:, None] - centres) / width) ** 2) / 2)


def fourier_basis(x: np.ndarray, p: int) -> np.ndarray:
    """1, sin 2πx, cos 2πx, sin 4πx, …: the first p, as columns."""
    waves = [wave(2 * np.pi * k * x) for k in range(1, p) for wave in (np.sin, np.cos)]
    return np.column_stack([np.ones_like(x), *waves])[:, :p]


def haar_basis(x: np.ndarray, p: int) -> np.ndarray:
    """1, then up-down steps on [0, 1), on its halves, on its quarters, …: the first p."""

    def psi(u: np.ndarray) -> np.ndarray:
        return np.select([u < 0, u < 0.5, u < 1], [0, 1, -1])

    levels = range(math.ceil(math.log2(p)))
    wavelets = [psi(2**j * x - k) for j in levels for k in range(2**j)]
    return np.column_stack([np.ones_like(x), *wavelets])[:, :p]


@sc.simulator
def excess_risk(
    rng: Generator, reps: int, *, features: np.ndarray, f: np.ndarray, sigma: float
) -> np.ndarray:
    """‖ŷ − f‖²/n for least squares on fixed features, fitted to y ~ N(f, σ²I)."""
    y = rng.normal(f, sigma, size=(reps, len(f)))
    return mean_squared_error(f, predict(features, ols(features, y)))


def xor_network(w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A 2-2-1 tanh network's scores on the four corners, and its mean cross-entropy's gradient.

    `w` is (reps, 3, 3): a row for each hidden unit, then one for the output, with biases last.
    """
    w_hidden, w_output, bias = w[:, :2], w[:, 2:, :2], w[:, 2:, 2:]
    hidden = np.tanh(w_hidden @ XOR_INPUTS.T)
    scores = w_output @ hidden + bias

    delta_output = (expit(scores) - XOR) / len(XOR)
    delta_hidden = w_output.mT * delta_output * (1 - hidden**2)
    gradient = np.empty_like(w)
    gradient[:, :2] = delta_hidden @ XOR_INPUTS
    gradient[:, 2:, :2] = delta_output @ hidden.mT
    gradient[:, 2:, 2] = delta_output.sum(axis=2)
    return scores[:, 0], gradient


@sc.simulator(block=256)
def network_restart(rng: Generator, reps: int, *, s: float, eta: float, steps: int) -> Outputs:
    """Gradient descent on XOR from N(0, s²) weights: the first and last, and the last loss."""
    start = w = rng.normal(0, s, size=(reps, 3, 3))
    for _ in range(steps):
        _, gradient = xor_network(w)
        w = w - eta * gradient
    scores, _ = xor_network(w)
    return {"start": start, "end": w, "loss": logistic.cross_entropy(scores, XOR).mean(axis=1)}


@sc.simulator(block=256)
def logistic_restart(rng: Generator, reps: int, *, s: float, eta: float, steps: int) -> np.ndarray:
    """Logistic regression's mean cross-entropy on XOR, after descent from N(0, s²) weights."""
    w = rng.normal(0, s, size=(reps, 3))
    for _ in range(steps):
        w = w - eta * logistic.gradient(XOR_INPUTS, XOR, w) / len(XOR)
    return logistic.cross_entropy(predict(XOR_INPUTS, w), XOR).mean(axis=1)


@sc.simulator
def loss_curve(rng: Generator, reps: int, *, n: int, d: int, step: float, steps: int) -> Outputs:
    """Gradient descent with η = step/L on a mean logistic loss, where L = ‖X‖₂²/(4n).

    Gives X and, for each step, the drop in the loss and the squared norm of the gradient.
    """
    x = rng.normal(size=(reps, n, d))
    y = logistic.draw_labels(rng, x[..., 0])
    smoothness = logistic.curvature_bound(x) / n
    eta = step / smoothness

    def loss(w: np.ndarray) -> np.ndarray:
        return logistic.cross_entropy(predict(x, w), y).mean(axis=1)

    w = rng.normal(size=(reps, d))
    losses, squared_gradients = [loss(w)], []
    for _ in range(steps):
        gradient = logistic.gradient(x, y, w) / n
        w = w - eta * gradient
        losses.append(loss(w))
        squared_gradients.append((gradient**2).sum(axis=1))
    return {
        "x": x,
        "drop": -np.diff(np.column_stack(losses)),
        "squared gradient": np.column_stack(squared_gradients),
    }


@sc.simulator
def threshold_rule_errs(rng: Generator, reps: int, *, p: float, r: float) -> np.ndarray:
    """Whether the rule 1[x < r] errs, for x ~ U(0, 1) and P(y = 1 | x) = p at every x."""
    x, y = rng.random(reps), rng.random(reps) < p
    return (x < r) != y


def draw_mixture(
    rng: Generator,
    size: tuple[int, ...],
    weights: Sequence[float] | None,
    means: Sequence[float],
    s: float,
) -> np.ndarray:
    """Draws from Σ π_k N(μ_k, s²), with equal weights for None."""
    return rng.normal(rng.choice(means, size=size, p=weights), s)


def em(x: np.ndarray, means: np.ndarray, steps: int) -> Outputs:
    """EM for a mixture of unit-variance Gaussians on x (reps, n), from `means` (reps, K).

    Weights start equal. Gives the last weights and means, and the log-likelihood at the start
    and after each step.
    """

    def e_step(weights: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        density = np.exp(-((x[:, None] - means[..., None]) ** 2) / 2) / np.sqrt(2 * np.pi)
        joint = weights[..., None] * density  # (reps, K, n)
        marginal = joint.sum(axis=1)
        return joint / marginal[:, None], np.log(marginal).sum(axis=1)

    weights = np.full(means.shape, 1 / means.shape[1])
    responsibility, log_likelihood = e_step(weights, means)
    curve = [log_likelihood]
    for _ in range(steps):
        counts = responsibility.sum(axis=2)
        weights = counts / x.shape[1]
        means = np.vecdot(responsibility, x[:, None]) / counts
        responsibility, log_likelihood = e_step(weights, means)
        curve.append(log_likelihood)
    return {"weights": weights, "means": means, "log_likelihood": np.column_stack(curve)}


@sc.simulator
def em_fit(
    rng: Generator, reps: int, *, means: Sequence[float], n: int, k: int, steps: int
) -> Outputs:
    """n points from an even mixture around `means`, and EM started at the first k of them."""
    x = draw_mixture(rng, (reps, n), None, means, s=1)
    return {"x": x, **em(x, x[:, :k], steps)}


@sc.simulator(block=256)
def em_restart_gap(
    rng: Generator, reps: int, *, means: Sequence[float], n: int, steps: int
) -> np.ndarray:
    """How far apart in log-likelihood EM ends, from the first k points and from the last k."""
    k = len(means)
    x = draw_mixture(rng, (reps, n), None, means, s=1)
    first, second = (em(x, start, steps)["log_likelihood"] for start in (x[:, :k], x[:, -k:]))
    return abs(first[:, -1] - second[:, -1])


@sc.simulator
def point_guesses(
    rng: Generator,
    reps: int,
    *,
    weights: Sequence[float],
    means: Sequence[float],
    s: float,
    guesses: Sequence[float],
    h: float,
) -> Outputs:
    """For one draw y from a mixture: whether each guess lands within h, and its squared loss."""
    y = draw_mixture(rng, (reps, 1), weights, means, s)
    miss = abs(y - np.asarray(guesses))
    return {"hit": miss <= h, "squared loss": miss**2}
