"""Logistic regression, softmax and calibration."""

from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy.special import expit

import statclaims as sc
from simulators.methods import logistic
from simulators.methods.least_squares import predict
from simulators.methods.logistic import CORNERS, XOR

Outputs = dict[str, np.ndarray]


@sc.simulator
def logistic_example(
    rng: Generator, reps: int, *, w: tuple[float, ...], v: tuple[float, ...]
) -> Outputs:
    """One example x ~ N(0, I), y ~ Bernoulli(sig(xᵀw)), as seen by a model with weights v."""
    x = rng.normal(size=(reps, len(w)))
    true_score, score = x @ w, x @ v
    y = logistic.draw_labels(rng, true_score)
    return {
        "gradient": (expit(score) - y)[:, None] * x,
        "linear update": (score - y)[:, None] * x,
        "excess loss": logistic.cross_entropy(score, y) - logistic.cross_entropy(true_score, y),
    }


def flipped(rng: Generator, y: np.ndarray, q: float) -> np.ndarray:
    """The labels y, each flipped with probability q."""
    return np.where(rng.random(y.shape) < q, ~y, y)


def noisy_xor(rng: Generator, size: tuple[int, ...], q: float) -> tuple[np.ndarray, np.ndarray]:
    """Uniform indices into CORNERS, and their labels 1[x₁x₂ > 0] flipped with probability q."""
    corner = rng.integers(4, size=size)
    return corner, flipped(rng, XOR[corner], q)


@sc.simulator
def linear_rule_errs_on_xor(
    rng: Generator, reps: int, *, w: tuple[float, float], b: float, q: float
) -> np.ndarray:
    """Whether the rule 1[xᵀw + b > 0] gets one noisy XOR example wrong."""
    corner, y = noisy_xor(rng, (reps,), q)
    return (CORNERS[corner] @ w + b > 0) != y


@sc.simulator
def xor_fit(rng: Generator, reps: int, *, n: int, q: float, lam: float, product: bool) -> Outputs:
    """Logistic regression on 1, x₁, x₂ (and x₁x₂ if `product`), and whether it solves XOR."""
    x1, x2 = CORNERS.T
    features = np.column_stack([np.ones(4), x1, x2, x1 * x2] if product else [np.ones(4), x1, x2])
    corner, y = noisy_xor(rng, (reps, n), q)
    x = features[corner]
    w = logistic.fit_l2(x, y, lam)
    solved = ((predict(features, w) > 0) == XOR).all(axis=1)
    return {"x": x, "y": y, "w": w, "every corner right": solved}


def separable_data(rng: Generator, reps: int, n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """x ~ N(0, I) with y = 1[x₁ > 0]: the data on which the weights most want to grow."""
    x = rng.normal(size=(reps, n, d))
    return x, x[..., 0] > 0


@sc.simulator
def penalised_fit(
    rng: Generator, reps: int, *, n: int, d: int, q: float, lam: float, penalty: Literal["l1", "l2"]
) -> Outputs:
    """Separable data with labels flipped at rate q, and its fit under the penalty."""
    x, clean = separable_data(rng, reps, n, d)
    y = flipped(rng, clean, q)
    w = logistic.fit_l2(x, y, lam) if penalty == "l2" else logistic.fit_l1(x, y, lam, steps=20_000)
    return {"x": x, "y": y, "w": w}


@sc.simulator
def unpenalised_growth(rng: Generator, reps: int, *, n: int, d: int, steps: int) -> np.ndarray:
    """The factor by which ‖w‖ grows on separable data if descent runs for twice `steps`."""
    x, y = separable_data(rng, reps, n, d)
    early, late = (logistic.fit_l1(x, y, 0.0, steps=t) for t in (steps, 2 * steps))
    return np.linalg.norm(late, axis=1) / np.linalg.norm(early, axis=1)


def smudged_digits(
    rng: Generator, size: tuple[int, ...], templates: np.ndarray, q: float
) -> tuple[np.ndarray, np.ndarray]:
    """Images and their classes: a uniformly chosen ±1 template, each pixel flipped at rate q."""
    y = rng.integers(len(templates), size=size)
    clean = templates[y]
    return np.where(rng.random(clean.shape) < q, -clean, clean), y


def grade_digits(p: np.ndarray, y: np.ndarray) -> Outputs:
    """For class probabilities p along axis 1: the largest, whether its class is y, and −ln p(y)."""
    given_to_truth = np.take_along_axis(p, y[:, None], axis=1)[:, 0]
    return {
        "confidence": p.max(axis=1),
        "accuracy": p.argmax(axis=1) == y,
        "cross-entropy": -np.log(given_to_truth),
    }


@sc.simulator
def digit_forecast(
    rng: Generator,
    reps: int,
    *,
    templates: np.ndarray,
    q: float,
    w: np.ndarray,
    link: Literal["softmax", "sigmoid"],
) -> Outputs:
    """Class probabilities for one image, in proportion to exp(xᵀwₖ) or to sig(xᵀwₖ)."""
    x, y = smudged_digits(rng, (reps,), templates, q)
    scores = x @ w.T
    if link == "softmax":
        p = logistic.softmax(scores)
    else:
        p = expit(scores) / expit(scores).sum(axis=1, keepdims=True)
    return {"x": x, "p": p, **grade_digits(p, y)}


@sc.simulator
def softmax_fit(
    rng: Generator, reps: int, *, templates: np.ndarray, q: float, n: int, lam: float, steps: int
) -> Outputs:
    """Softmax regression on n images, with its mean accuracy and cross-entropy on n more."""
    x, y = smudged_digits(rng, (reps, n), templates, q)
    w = logistic.fit_softmax(x, y, lam, classes=len(templates), steps=steps)
    x_test, y_test = smudged_digits(rng, (reps, n), templates, q)
    test = grade_digits(logistic.softmax(w @ x_test.mT), y_test)
    accuracy, loss = test["accuracy"].mean(axis=1), test["cross-entropy"].mean(axis=1)
    return {"x": x, "y": y, "w": w, "test accuracy": accuracy, "test cross-entropy": loss}


def grade(p: np.ndarray, y: np.ndarray) -> Outputs:
    """For forecasts p of y = 1: the probability given to the likelier class, and if it came up."""
    return {"confidence": np.maximum(p, 1 - p), "accuracy": (p > 0.5) == y}


@sc.simulator
def two_gaussian_forecast(rng: Generator, reps: int, *, mu: float, sharpness: float) -> Outputs:
    """The forecast sig(sharpness·2μx), for equally likely classes with x ~ N(±μ, 1)."""
    positive = rng.random(reps) < 0.5
    x = rng.normal(np.where(positive, mu, -mu))
    p = expit(sharpness * 2 * mu * x)
    return {"p": p, "positive": positive, **grade(p, positive)}


@sc.simulator(block=64)
def fitted_forecasts(rng: Generator, reps: int, *, n: int, w: np.ndarray, lam: float) -> Outputs:
    """Mean confidence and accuracy on 50 fresh examples, after a logistic fit to n others.

    Inputs are N(0, I), and P(y = 1 | x) = sig(xᵀw).
    """
    x, x_test = rng.normal(size=(reps, n, len(w))), rng.normal(size=(reps, 50, len(w)))
    y, y_test = logistic.draw_labels(rng, x @ w), logistic.draw_labels(rng, x_test @ w)
    w_hat = logistic.fit_l2(x, y, lam)
    test = grade(expit(predict(x_test, w_hat)), y_test)
    return {"x": x, "y": y, "w": w_hat} | {name: test[name].mean(axis=1) for name in test}
