import numpy as np
import pytest
from scipy import integrate, optimize, stats

from simulators import estimators


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(3, 2, (10, 6))


def test_variance_mle_matches_scipy_fit(x):
    np.testing.assert_allclose(estimators.variance_mle(x), [stats.norm.fit(r)[1] ** 2 for r in x])


def test_log_likelihood_matches_the_formula(x):
    mean, variance = np.linspace(-1, 4, 10), np.linspace(0.5, 3, 10)
    squares = ((x - mean[:, None]) ** 2).sum(axis=1)
    expected = -(6 * np.log(2 * np.pi * variance) + squares / variance) / 2
    np.testing.assert_allclose(estimators.normal_log_likelihood(x, mean, variance), expected)


@pytest.mark.parametrize(("n", "delta"), [(1, 0.5), (7, 0.2), (100, 0.01)])
def test_radii_solve_their_tail_bounds(n, delta):
    chebyshev = optimize.brentq(lambda eps: 3 / (n * eps**2) - delta, 1e-6, 100)
    hoeffding = optimize.brentq(lambda eps: 2 * np.exp(-2 * n * eps**2) - delta, 1e-6, 100)
    assert estimators.chebyshev_radius(3, n, delta) == pytest.approx(chebyshev)
    assert estimators.hoeffding_radius(n, delta) == pytest.approx(hoeffding)


@pytest.mark.parametrize("heads", [0, 2, 7])
def test_beta_posterior_matches_prior_times_likelihood(heads):
    grid = np.linspace(0, 1, 20_001)
    joint = stats.beta.pdf(grid, 4, 2.5) * stats.binom.pmf(heads, 7, grid)
    a, b = estimators.beta_update(4, 2.5, heads, 7 - heads)
    posterior = joint / integrate.trapezoid(joint, grid)
    np.testing.assert_allclose(stats.beta.pdf(grid, a, b), posterior, atol=1e-6)
    assert estimators.beta_mode(a, b) == pytest.approx(grid[joint.argmax()], abs=1e-4)
