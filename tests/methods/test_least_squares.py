"""The batched linear fits against scikit-learn and SciPy, one replication at a time."""

import numpy as np
import pytest
from scipy import linalg
from sklearn import linear_model, metrics

from simulators.methods import least_squares

REPS = 6

either_design = pytest.mark.parametrize("fixed", [True, False], ids=["fixed", "redrawn"])


def problem(n, d, fixed):
    """A design with correlated columns, labels, and the pair that each replication sees."""
    rng = np.random.default_rng([n, d])
    x = rng.normal(size=(n, d) if fixed else (REPS, n, d))
    x += 0.7 * x[..., :1]
    y = rng.normal(1, 3, size=(REPS, n))
    return x, y, list(zip(np.broadcast_to(x, (REPS, n, d)), y, strict=True))


@either_design
@pytest.mark.parametrize(("n", "d"), [(1, 1), (4, 4), (12, 1), (12, 5)])
def test_ols_matches_scikit_learn(n, d, fixed):
    x, y, pairs = problem(n, d, fixed)
    model = linear_model.LinearRegression(fit_intercept=False)
    expected = [model.fit(*pair).coef_ for pair in pairs]
    np.testing.assert_allclose(least_squares.ols(x, y), expected, rtol=1e-9)


@either_design
@pytest.mark.parametrize(("n", "d"), [(12, 5), (5, 5), (4, 9)])
def test_ridge_matches_scikit_learn(n, d, fixed):
    x, y, pairs = problem(n, d, fixed)
    model = linear_model.Ridge(alpha=2.5, fit_intercept=False, solver="svd")
    expected = [model.fit(*pair).coef_ for pair in pairs]
    np.testing.assert_allclose(least_squares.ridge(x, y, 2.5), expected, rtol=1e-9)


@either_design
@pytest.mark.parametrize(("n", "d"), [(12, 5), (5, 5), (4, 9), (1, 3)])
@pytest.mark.parametrize("svd", [False, True])
def test_min_norm_matches_lapack(n, d, svd, fixed):
    x, y, pairs = problem(n, d, fixed)
    expected = [linalg.lstsq(*pair)[0] for pair in pairs]
    np.testing.assert_allclose(least_squares.min_norm(x, y, svd=svd), expected, rtol=1e-9)


@pytest.mark.parametrize("d", [3, 5, 8])
def test_min_norm_survives_a_design_that_loses_rank(d):
    x, y, _ = problem(5, d, fixed=False)
    x[2, 0, :] = x[2, :, 0] = 0
    expected = [linalg.lstsq(*pair, cond=1e-12)[0] for pair in zip(x, y, strict=True)]
    np.testing.assert_allclose(least_squares.min_norm(x, y), expected, atol=1e-9)


@pytest.mark.parametrize("lam", [0.5, 8.0, 1000.0])
def test_lasso_matches_least_angle_regression(lam):
    x, y, pairs = problem(12, 5, fixed=True)
    model = linear_model.LassoLars(alpha=lam / 12, fit_intercept=False)
    expected = np.array([model.fit(*pair).coef_ for pair in pairs])
    weights = least_squares.lasso(x, y, lam)
    np.testing.assert_allclose(weights, expected, atol=1e-5)
    np.testing.assert_array_equal(weights == 0, abs(expected) < 1e-12)


def test_lasso_refuses_to_return_an_unfinished_fit():
    x, y, _ = problem(12, 5, fixed=True)
    with pytest.raises(np.linalg.LinAlgError, match="max_sweeps=2"):
        least_squares.lasso(x, y, 0.5, max_sweeps=2)


@either_design
def test_error_of_predictions_matches_scikit_learn(fixed):
    x, y, pairs = problem(12, 5, fixed)
    models = [linear_model.LinearRegression(fit_intercept=False).fit(*pair) for pair in pairs]
    expected = [
        metrics.mean_squared_error(labels, model.predict(design))
        for model, (design, labels) in zip(models, pairs, strict=True)
    ]
    predictions = least_squares.predict(x, np.array([model.coef_ for model in models]))
    np.testing.assert_allclose(least_squares.mean_squared_error(y, predictions), expected)
