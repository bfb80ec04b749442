"""Estimates of generalisation error: training error, a test set and cross-validation."""

import numpy as np
from numpy.random import Generator

import statclaims as sc
from simulators.methods.least_squares import mean_squared_error, ols, predict
from simulators.methods.linear_model import fixed_design, noisy_labels


@sc.simulator
def ols_errors(
    rng: Generator, reps: int, *, n: int, w: tuple[float, ...], sigma: float, rho: float = 0.0
) -> dict[str, np.ndarray]:
    """The MSE of OLS on its training labels, and on fresh labels at the same fixed inputs."""
    x = fixed_design(n, len(w), rho)
    y = noisy_labels(rng, reps, x @ w, sigma)
    fresh_y = noisy_labels(rng, reps, x @ w, sigma)
    fitted = predict(x, ols(x, y))
    return {"train": mean_squared_error(y, fitted), "test": mean_squared_error(fresh_y, fitted)}


def two_classes(
    rng: Generator, reps: int, m: int, mu: float, features: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """m points x of equally likely classes, with independent N(±μ, 1) features, and their labels.

    The shapes are (reps, features, m) and (reps, 1, m).
    """
    positive = rng.random((reps, 1, m)) < 0.5
    x = np.where(positive, mu, -mu) + rng.standard_normal((reps, features, m))
    return x, positive


def count_mistakes(x: np.ndarray, positive: np.ndarray, cut: float | np.ndarray) -> np.ndarray:
    """How many points the rule "positive when x > cut" gets wrong. Points lie on the last axis."""
    return ((x > cut) != positive).sum(axis=-1)


@sc.simulator
def held_out_mistakes(
    rng: Generator, reps: int, *, m: int, mu: float, cuts: tuple[float, ...]
) -> dict[str, np.ndarray]:
    """The cut that does best on m test points, and its mistakes there. One cut means no tuning."""
    x, positive = two_classes(rng, reps, m, mu)
    mistakes = count_mistakes(x, positive, np.array(cuts)[:, None])  # a column for each cut
    return {"mistakes": mistakes.min(axis=1), "cut": np.take(cuts, mistakes.argmin(axis=1))}


@sc.simulator
def feature_selection(
    rng: Generator, reps: int, *, features: int, m: int, mu: float
) -> dict[str, np.ndarray]:
    """Learn which feature's sign predicts m labels best: its score, and whether it errs afresh."""
    x, positive = two_classes(rng, reps, m, mu, features)
    scores = count_mistakes(x, positive, cut=0) / m
    winner = np.arange(reps), scores.argmin(axis=1)
    fresh_x, fresh_positive = two_classes(rng, reps, 1, mu, features)
    fresh_errors = count_mistakes(fresh_x, fresh_positive, cut=0)
    return {"winning_score": scores[winner], "fresh_error": fresh_errors[winner]}


def fold_errors(y: np.ndarray, folds: int) -> np.ndarray:
    """The MSE on each of K equal, consecutive folds of predicting by the mean of the others."""
    errors = []
    for fold in np.split(np.arange(y.shape[1]), folds):
        training, held_out = np.delete(y, fold, axis=1), y[:, fold]
        prediction = training.mean(axis=1, keepdims=True)
        errors.append(mean_squared_error(held_out, prediction))
    return np.stack(errors, axis=1)


@sc.simulator
def cross_validation(
    rng: Generator, reps: int, *, folds: int, fold_size: int, mu: float, sigma: float
) -> dict[str, np.ndarray]:
    """K-fold cross-validation of the training mean on y ~ N(μ, σ²).

    `naive_variance` is the usual error bar of the score, squared: the folds' sample variance / K.
    """
    errors = fold_errors(rng.normal(mu, sigma, size=(reps, folds * fold_size)), folds)
    return {
        "first_fold": errors[:, 0],
        "second_fold": errors[:, 1],
        "score": errors.mean(axis=1),
        "naive_variance": errors.var(axis=1, ddof=1) / folds,
    }
