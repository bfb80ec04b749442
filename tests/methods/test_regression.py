"""Designs, labels and likelihoods against SciPy."""

import numpy as np
import pytest
from scipy import linalg, stats

from simulators.methods.linear_model import fixed_design, noisy_labels
from simulators.regression import gaussian_log_likelihood, laplace_log_likelihood


@pytest.mark.parametrize(("n", "d"), [(1, 1), (4, 4), (50, 5)])
@pytest.mark.parametrize("rho", [0.0, 5e-324, 0.6, -0.9])
def test_fixed_design_has_the_promised_gram_matrix(n, d, rho):
    x = fixed_design(n, d, rho)
    assert x.shape == (n, d)
    np.testing.assert_allclose(x.T @ x, n * linalg.toeplitz(rho ** np.arange(d)), atol=1e-12)


def test_fixed_design_needs_a_row_for_each_column():
    with pytest.raises(ValueError, match="n ≥ 3, but n=2"):
        fixed_design(2, 3)


def test_cached_design_cannot_be_overwritten():
    with pytest.raises(ValueError, match="read-only"):
        fixed_design(4, 2)[0, 0] = 0


@pytest.mark.parametrize("sigma", [2.0, (0.5, 1.0, 3.0)])
def test_noisy_labels_match_numpy(sigma):
    f = np.array([1.0, -2.0, 4.0])
    expected = np.random.default_rng(0).normal(f, sigma, size=(5, 3))
    np.testing.assert_allclose(noisy_labels(np.random.default_rng(0), 5, f, sigma), expected)


@pytest.mark.parametrize(
    ("log_likelihood", "law"),
    [(gaussian_log_likelihood, stats.norm), (laplace_log_likelihood, stats.laplace)],
)
def test_log_likelihood_matches_scipy(log_likelihood, law):
    residual = np.random.default_rng(1).normal(size=(4, 7))
    expected = law.logpdf(residual, scale=1.7).sum(axis=1)
    np.testing.assert_allclose(log_likelihood(residual, 1.7), expected)
