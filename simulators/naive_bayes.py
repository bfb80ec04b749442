"""Naive Bayes on a bag of words: B binary features and two classes."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.special import expit

import statclaims as sc

Outputs = dict[str, np.ndarray]


def word_factors(x: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """p(xⱼ | y) for each word: its rate θⱼ where it is present, 1 − θⱼ where it is absent."""
    return np.where(x, theta, 1 - theta)


def log_joint(x: np.ndarray, theta: np.ndarray, prior: float | np.ndarray) -> np.ndarray:
    """ln p(y) + Σ ln p(xⱼ | y) for y = 0, 1, with shape (reps, 2).

    Messages `x` are (reps, B) and word rates `theta` are (2, B), with `prior` P(y = 1). A model
    that differs between replications has rates (reps, 2, B) and a prior (reps,).
    """
    p_y = np.stack([1 - prior, prior], axis=-1)
    return np.log(p_y) + np.log(word_factors(x[:, None], theta)).sum(axis=2)


def classify(
    x: np.ndarray, theta: np.ndarray, prior: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether class 1 has the larger joint probability, and its posterior p(x, 1)/p(x)."""
    ham, spam = log_joint(x, theta, prior).T
    return spam > ham, expit(spam - ham)


def estimate_rate(count: np.ndarray, total: int | np.ndarray, smoothing: float) -> np.ndarray:
    """(count + s)/(total + 2s), which is Laplace's estimate at s = 1."""
    return (count + smoothing) / (total + 2 * smoothing)


def train(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Laplace-smoothed word rates and prior, from messages x (reps, n, B) and classes y."""
    rates = []
    for in_class in (~y, y):
        counts = (x & in_class[..., None]).sum(axis=1)
        rates.append(estimate_rate(counts, in_class.sum(axis=1, keepdims=True), smoothing=1))
    return np.stack(rates, axis=1), estimate_rate(y.sum(axis=1), y.shape[1], smoothing=1)


def draw_messages(
    rng: Generator, size: tuple[int, ...], theta: np.ndarray, prior: float
) -> tuple[np.ndarray, np.ndarray]:
    """Messages whose words are independent given the class, and their classes."""
    y = rng.random(size) < prior
    rates = theta[y.astype(int)]
    return rng.random(rates.shape) < rates, y


@sc.simulator
def spam_filter(
    rng: Generator,
    reps: int,
    *,
    rates: Sequence[tuple[float, float]],
    prior: float,
    assumed_prior: float,
) -> Outputs:
    """Naive Bayes on one message, given each word's true rates in classes 0 and 1."""
    theta = np.transpose(rates)
    x, y = draw_messages(rng, (reps,), theta, prior)
    choice, posterior = classify(x, theta, assumed_prior)
    return {"x": x, "choice": choice, "posterior": posterior, "error": choice != y}


@sc.simulator
def trained_filter(
    rng: Generator, reps: int, *, rates: Sequence[tuple[float, float]], prior: float, n: int
) -> Outputs:
    """Naive Bayes trained on n messages: whether it errs on one more, and its −ln p̂(x, y) there."""
    theta = np.transpose(rates)
    theta_hat, prior_hat = train(*draw_messages(rng, (reps, n), theta, prior))
    x, y = draw_messages(rng, (reps,), theta, prior)
    log_p = log_joint(x, theta_hat, prior_hat)
    ham, spam = log_p[:, 0], log_p[:, 1]
    return {"test error": (spam > ham) != y, "test log loss": -np.where(y, spam, ham)}


@sc.simulator
def copied_features(
    rng: Generator, reps: int, *, accuracies: tuple[float, ...], copies: tuple[int, ...]
) -> Outputs:
    """Naive Bayes, with the true rates, on so many copies of each of some features.

    Each feature independently matches a fair label with the probability in `accuracies`.
    """
    a = np.array(accuracies)
    theta = np.array([1 - a, a])
    x, y = draw_messages(rng, (reps,), theta, prior=0.5)
    choice, posterior = classify(x.repeat(copies, axis=1), theta.repeat(copies, axis=1), prior=0.5)
    return {"accuracy": choice == y, "confidence": np.where(choice, posterior, 1 - posterior)}


@sc.simulator
def likelihood_of_all_words(
    rng: Generator, reps: int, *, theta: Sequence[float], m: int
) -> Outputs:
    """p̂(x | y) of a message with every word, learned from m messages with word rates θ."""
    messages = rng.random((reps, m, len(theta))) < np.asarray(theta)
    counts = messages.sum(axis=1)
    return {
        "unsmoothed": estimate_rate(counts, m, smoothing=0).prod(axis=1),
        "smoothed": estimate_rate(counts, m, smoothing=1).prod(axis=1),
    }


@sc.simulator
def full_table_misses(rng: Generator, reps: int, *, bits: int, m: int) -> np.ndarray:
    """Whether a new pattern of fair bits is absent from a table of m earlier ones."""
    table = rng.integers(2, size=(reps, m, bits), dtype=bool)
    new = rng.integers(2, size=(reps, 1, bits), dtype=bool)
    return ~(table == new).all(axis=2).any(axis=1)


@sc.simulator
def long_message(rng: Generator, reps: int, *, words: int) -> Outputs:
    """Both classes' scores for a message with every word, at rates drawn from U(0.05, 0.5)."""
    theta = rng.uniform(0.05, 0.5, size=(reps, 2, words))
    x = np.ones((reps, words), dtype=bool)
    with np.errstate(under="ignore"):
        product = word_factors(x[:, None], theta).prod(axis=2)
    return {"theta": theta, "product": product, "log": log_joint(x, theta, prior=0.5)}
