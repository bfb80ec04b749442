"""k-means, PCA, Isomap and the maximum margin against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import optimize
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap

from simulators.clusters_and_margins import (
    isomap,
    lloyd_step,
    max_margin,
    principal_components,
    reconstruction_error,
    within_cluster_squares,
)


def test_lloyd_step_matches_scikit_learn():
    xs = np.random.default_rng(0).normal(size=(5, 30, 2))
    moved = lloyd_step(xs, xs[:, :3])
    for x, centres, squares in zip(xs, moved, within_cluster_squares(xs, moved), strict=True):
        reference = KMeans(3, init=x[:3], n_init=1, max_iter=1).fit(x)
        np.testing.assert_allclose(centres, reference.cluster_centers_)
        assert squares == pytest.approx(reference.inertia_)


def test_an_empty_cluster_keeps_its_centre():
    moved = lloyd_step(np.array([[[0.0], [2.0]]]), np.array([[[0.5], [50.0]]]))
    assert moved.ravel().tolist() == [1.0, 50.0]


def test_pca_matches_scikit_learn():
    xs = np.random.default_rng(1).normal(size=(5, 12, 4))
    xs -= xs.mean(axis=1, keepdims=True)
    for x, error in zip(xs, reconstruction_error(xs, principal_components(xs, 2)), strict=True):
        reference = PCA(2).fit(x)
        residual = x - reference.inverse_transform(reference.transform(x))
        assert error == pytest.approx((residual**2).sum() / 12)


def test_isomap_matches_scikit_learn():
    x = np.random.default_rng(2).normal(size=(60, 3)) * [3, 1, 1]
    reference = Isomap(n_neighbors=6, n_components=1).fit_transform(x)[:, 0]
    found = isomap(x, 6)
    np.testing.assert_allclose(found * np.sign(found @ reference), reference, atol=1e-8)


def test_isomap_keeps_disconnected_pieces_apart():
    coordinate = isomap(np.r_[0:5, 100:105][:, None], 2)
    assert abs(np.sign(coordinate) @ np.repeat([1, -1], 5)) == 10


@pytest.mark.parametrize(("n", "d"), [(3, 5), (30, 2), (30, 5)])
def test_max_margin_solves_the_primal_problem(n, d):
    xs = np.random.default_rng(3).normal(size=(5, n, d))
    ys = np.sign(xs[:, :, 0])
    for x, y, w in zip(xs, ys, max_margin(xs, ys), strict=True):
        primal = optimize.minimize(
            lambda v: (v @ v / 2, v),
            np.eye(d)[0] / abs(x[:, 0]).min(),
            jac=True,
            constraints=optimize.LinearConstraint(y[:, None] * x, lb=1),
            method="SLSQP",
            tol=1e-12,
        ).x
        np.testing.assert_allclose(w, primal / np.linalg.norm(primal), atol=1e-5)
