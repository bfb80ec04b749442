"""The bases, the network and EM against scikit-learn, SciPy and direct calculation."""

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neural_network import MLPClassifier

from simulators.case_studies import em, fourier_basis, haar_basis, radial_basis, xor_network
from simulators.methods.logistic import CORNERS, XOR

GRID = np.arange(8) / 8


def test_radial_basis_matches_sklearn():
    centres = np.array([[1], [3], [5], [7]]) / 8
    np.testing.assert_allclose(radial_basis(GRID, 4), rbf_kernel(GRID[:, None], centres, gamma=8))


def test_fourier_basis_matches_the_discrete_transform():
    waves = 8 * np.fft.ifft(np.eye(8))
    expected = [waves[0].real, waves[1].imag, waves[1].real, waves[2].imag, waves[2].real]
    np.testing.assert_allclose(fourier_basis(GRID, 5).T, expected, atol=1e-12)


def test_haar_basis_matches_the_kronecker_recursion():
    haar = np.ones((1, 1))
    for _ in range(3):
        haar = np.vstack([np.kron(haar, [1, 1]), np.kron(np.eye(len(haar)), [1, -1])])
    np.testing.assert_array_equal(haar_basis(GRID, 8).T, haar)


def test_network_and_its_gradient_match_sklearn():
    model = MLPClassifier(hidden_layer_sizes=[2], activation="tanh", random_state=0)
    model.partial_fit(CORNERS, XOR, classes=[False, True])

    def forecast(flat):
        w = flat.reshape(3, 3)
        model.coefs_, model.intercepts_ = [w[:2, :2].T, w[2:, :2].T], [w[:2, 2], w[2:, 2]]
        return model.predict_proba(CORNERS)[:, 1]

    weights = np.random.default_rng(0).normal(size=(3, 3, 3))
    for w, scores, gradient in zip(weights, *xor_network(weights), strict=True):
        np.testing.assert_allclose(stats.logistic.cdf(scores), forecast(w.ravel()))
        slope = optimize.approx_fprime(w.ravel(), lambda flat: log_loss(XOR, forecast(flat)))
        np.testing.assert_allclose(gradient.ravel(), slope, atol=1e-6)


def test_em_converges_to_the_maximum_likelihood():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, 60)) + 3 * (rng.random((3, 60)) < 0.3)
    fit = em(x, np.tile([0.0, 3.0], (3, 1)), steps=300)

    def cost(theta, points):
        share, first, second = theta
        density = share * stats.norm.pdf(points, first) + (1 - share) * stats.norm.pdf(
            points, second
        )
        return -np.log(density).sum()

    for i, points in enumerate(x):
        bounds = [(0.01, 0.99), (-5, 5), (-5, 5)]
        best = optimize.minimize(cost, [0.5, 0, 3], args=(points,), bounds=bounds, tol=1e-12)
        assert fit["log_likelihood"][i, 0] == pytest.approx(-cost([0.5, 0, 3], points))
        assert fit["log_likelihood"][i, -1] == pytest.approx(-best.fun)
        assert [fit["weights"][i, 0], *fit["means"][i]] == pytest.approx(best.x, abs=1e-4)
