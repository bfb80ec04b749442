"""Logistic and softmax regression against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from simulators.methods import logistic


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4, 40, 3))
    return x, logistic.draw_labels(rng, x @ [2.0, -1.0, 0.0])


def sklearn_weights(x, y, lam):
    model = LogisticRegression(alpha=lam, fit_intercept=False, solver="newton-cg", tol=1e-12)
    return model.fit(x, y).coef_


def test_cross_entropy_matches_log_loss(data):
    x, y = data
    scores = x[0, :, 0]
    expected = log_loss(y[0], special.expit(scores))
    assert logistic.cross_entropy(scores, y[0]).mean() == pytest.approx(expected)


def test_cross_entropy_survives_huge_scores():
    losses = logistic.cross_entropy(np.array([1e4, 1e4, -1e4]), np.array([True, False, True]))
    assert losses.tolist() == [0, 1e4, 1e4]


def test_gradient_matches_finite_differences(data):
    x, y = data
    w = np.array([0.3, -1.0, 2.0])
    expected = optimize.approx_fprime(w, lambda w: logistic.cross_entropy(x[0] @ w, y[0]).sum())
    np.testing.assert_allclose(logistic.gradient(x[:1], y[:1], w[None])[0], expected, rtol=1e-5)


def test_curvature_bound_is_a_quarter_of_the_squared_spectral_norm(data):
    x, _ = data
    expected = np.linalg.norm(x, ord=2, axis=(1, 2)) ** 2 / 4
    np.testing.assert_allclose(logistic.curvature_bound(x)[:, 0], expected)


@pytest.mark.parametrize("lam", [0.01, 1, 30])
@pytest.mark.parametrize("separable", [False, True])
def test_l2_fit_matches_sklearn(data, lam, separable):
    x, y = data
    y = x[..., 0] > 0 if separable else y
    expected = [sklearn_weights(*one, lam)[0] for one in zip(x, y, strict=True)]
    np.testing.assert_allclose(logistic.fit_l2(x, y, lam), expected, atol=1e-6)


def test_l2_fit_says_when_it_has_not_converged(data):
    with pytest.raises(np.linalg.LinAlgError, match="max_steps=2"):
        logistic.fit_l2(*data, 0.01, max_steps=2)


@pytest.mark.parametrize("lam", [0, 2, 50])
def test_l1_fit_matches_a_bounded_optimiser(data, lam):
    def minimiser(x, y):
        def objective(parts):  # w is the difference of two non-negative parts.
            scores = x @ (parts[:3] - parts[3:])
            return -special.log_expit(np.where(y, scores, -scores)).sum() + lam * parts.sum()

        parts = optimize.minimize(objective, np.zeros(6), bounds=[(0, None)] * 6, tol=1e-13).x
        return parts[:3] - parts[3:]

    expected = [minimiser(*one) for one in zip(*data, strict=True)]
    fitted = logistic.fit_l1(*data, lam, steps=8000, tol=1e-6)
    np.testing.assert_allclose(fitted, expected, atol=1e-4)


def test_softmax_matches_scipy():
    scores = np.random.default_rng(1).normal(0, 500, size=(5, 10))
    np.testing.assert_allclose(logistic.softmax(scores), special.softmax(scores, axis=1))


def test_softmax_fit_matches_sklearn(data):
    x, _ = data
    y = (x + np.random.default_rng(2).gumbel(size=x.shape)).argmax(axis=2)
    expected = [sklearn_weights(*one, 2) for one in zip(x, y, strict=True)]
    fitted = logistic.fit_softmax(x, y, 2, classes=3, steps=200)
    np.testing.assert_allclose(fitted, expected, atol=1e-6)
