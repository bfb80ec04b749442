from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.linear_model import SGDRegressor

from simulators import optimisation

EIGENVALUES = (0.5, 2.0, 3.0)
LOSS = optimisation.Quadratic(EIGENVALUES)
STARTS = LOSS.random_start(np.random.default_rng(0), 5, spread=2)


def value(w):
    return w @ LOSS.hessian @ (w / 2 - LOSS.minimiser)


def test_quadratic_has_the_stated_spectrum_minimum_and_gradient():
    np.testing.assert_allclose(np.linalg.eigvalsh(LOSS.hessian), EIGENVALUES)
    assert np.count_nonzero(LOSS.hessian.round(9)) == 9
    best = optimize.minimize(value, np.zeros(3))
    np.testing.assert_allclose(LOSS.minimiser, best.x, atol=1e-4)
    np.testing.assert_allclose(LOSS.value(STARTS), [value(w) - best.fun for w in STARTS])
    slopes = [optimize.approx_fprime(w, value) for w in STARTS]
    np.testing.assert_allclose(LOSS.gradient(STARTS), slopes, atol=1e-5)


def test_gradient_descent_matches_a_matrix_power():
    contraction = np.linalg.matrix_power(np.eye(3) - 0.4 * LOSS.hessian, 6)
    expected = LOSS.minimiser + (STARTS - LOSS.minimiser) @ contraction
    np.testing.assert_allclose(optimisation.gradient_descent(LOSS, STARTS, 0.4, 6), expected)


def test_newton_steps_find_the_rosenbrock_minimum():
    w = np.array([[1.2, 1.2], [0.8, 0.5]])
    for _ in range(10):
        gradients = np.array([optimize.rosen_der(row) for row in w])
        hessians = np.array([optimize.rosen_hess(row) for row in w])
        w = optimisation.newton_step(w, gradients, hessians)
    np.testing.assert_allclose(w, 1)


def test_line_search_matches_scipy():
    ends = optimisation.line_search_step(LOSS, STARTS)
    for w, g, end in zip(STARTS, LOSS.gradient(STARTS), ends, strict=True):
        eta = optimize.minimize_scalar(lambda eta, w=w, g=g: value(w - eta * g)).x
        np.testing.assert_allclose(end, w - eta * g, atol=1e-6)


@pytest.mark.parametrize("replace", [True, False])
def test_every_possible_batch_is_equally_likely(replace):
    z = (1, 4, 9, 16)
    batches = optimisation.draw_batches(np.random.default_rng(0), 5000, z, 2, replace)
    counts = Counter(map(tuple, batches.tolist()))
    assert set(counts) == set(product(z, repeat=2) if replace else permutations(z, 2))
    assert stats.chisquare(list(counts.values())).pvalue > 1e-6


@pytest.mark.parametrize("decay", [0, 1])
def test_sgd_matches_scikit_learn(decay):
    z = np.random.default_rng(0).normal(3, 2, 8)
    reference = SGDRegressor(
        penalty=None, fit_intercept=False, shuffle=False, eta0=0.3, power_t=decay
    ).partial_fit(np.ones((8, 1)), z)
    etas = tuple(0.3 / t**decay for t in range(1, 9))
    ours = optimisation.descend(np.zeros(1), z.reshape(8, 1, 1), etas)
    np.testing.assert_allclose(ours, reference.coef_)


def test_sgd_with_the_per_example_penalty_matches_scikit_learn():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(8, 3)), rng.normal(size=8)
    reference = SGDRegressor(
        alpha=2.5 / 8, fit_intercept=False, shuffle=False, learning_rate="constant", eta0=0.1
    ).partial_fit(x, y)
    w = np.zeros((1, 3))
    for x_i, y_i in zip(x, y, strict=True):
        w = w - 0.1 * optimisation.ridge_example_gradient(w, x_i[None], y_i, lam=2.5, n=8)
    np.testing.assert_allclose(w[0], reference.coef_)
