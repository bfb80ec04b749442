"""Graph algorithms against brute force, SciPy and statsmodels."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from simulators.graphical_models import edge_gains, partial_correlations, posterior_pixel_means
from simulators.methods.graph_algorithms import (
    bayes_ball,
    enumerated_moments,
    forward_filter,
    grid_edges,
    ring_edges,
    spin_states,
    sum_product,
)


def subsets(items):
    return [c for size in range(len(items) + 1) for c in itertools.combinations(items, size)]


def test_bayes_ball_finds_the_zeros_of_the_conditional_covariance_in_every_five_node_graph():
    rng, nodes = np.random.default_rng(0), "ABCDE"
    for edges in subsets(list(itertools.combinations(range(5), 2))):
        graph = tuple((nodes[j], "".join(nodes[i] for i, k in edges if k == j)) for j in range(5))
        whiten = np.eye(5)
        for i, j in edges:
            whiten[j, i] = -rng.uniform(0.5, 1.5)
        precision = whiten.T @ whiten
        for hidden in subsets(range(5))[6:]:
            covariance = np.linalg.inv(precision[np.ix_(hidden, hidden)])
            observed = "".join(nodes[i] for i in range(5) if i not in hidden)
            for i, row in zip(hidden, covariance, strict=True):
                dependent = {nodes[j] for j, c in zip(hidden, row, strict=True) if abs(c) > 1e-10}
                assert bayes_ball(graph, nodes[i], observed) == dependent


def test_partial_correlation_is_that_of_regression_residuals():
    data = dict(zip("ABCD", np.random.default_rng(1).normal(size=(4, 3, 12)), strict=True))
    for row, r in enumerate(partial_correlations(data, "BD")["AC"]):
        design = sm.add_constant(np.column_stack([data["B"][row], data["D"][row]]))
        a, c = (sm.OLS(data[node][row], design).fit().resid for node in "AC")
        assert r == pytest.approx(stats.pearsonr(a, c).statistic)


def test_forward_filter_matches_products_of_transition_matrices():
    readings = spin_states(5) > 0
    transition, emission = np.array([[0.8, 0.2], [0.2, 0.8]]), np.array([[0.7, 0.3], [0.3, 0.7]])
    for sequence, belief in zip(readings, forward_filter(readings, 0.2, 0.3), strict=True):
        factors = [transition @ np.diag(emission[int(reading)]) for reading in sequence]
        joint = np.linalg.multi_dot([np.array([0.5, 0.5]), *factors])
        assert belief == pytest.approx(joint[1] / joint.sum())


def test_sum_product_and_enumeration_match_a_tensor_contraction():
    rng, edges, s = np.random.default_rng(2), [(0, 1), (1, 2), (1, 3)], np.array([-1, 1])
    couplings, fields = rng.normal(size=(5, 3)), rng.normal(size=(5, 4))
    bonds = np.exp(couplings.T[:, :, None, None] * np.outer(s, s))
    joint = np.einsum("rab,rbc,rbd,ra,rb,rc,rd->rabcd", *bonds, *np.exp(fields.T[:, :, None] * s))
    joint /= joint.sum(axis=(1, 2, 3, 4), keepdims=True)
    means = np.transpose([np.einsum(f"rabcd,{i}->r", joint, s) for i in "abcd"])
    pairs = np.transpose([np.einsum(f"rabcd,b,{i}->r", joint, s, s) for i in "acd"])

    model = edges, couplings, fields
    for found in (sum_product(*model, sweeps=1), enumerated_moments(*model)):
        np.testing.assert_allclose(np.hstack(found), np.hstack([means, pairs]))


def test_ring_and_grid_join_the_right_nodes():
    assert set(ring_edges(4)) == {(0, 1), (1, 2), (2, 3), (3, 0)}
    assert set(grid_edges(2, 3)) == {(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)}


def test_pixel_posterior_follows_bayes_rule():
    states = spin_states(6)
    images = states.reshape(-1, 2, 3)
    down, across = images[:, 1:] * images[:, :-1], images[:, :, 1:] * images[:, :, :-1]
    prior = np.exp(0.7 * (down.sum(axis=(1, 2)) + across.sum(axis=(1, 2))))
    for noisy, means in zip(states, posterior_pixel_means(2, 3, 0.7, 0.2), strict=True):
        joint = prior * np.where(states == noisy, 0.8, 0.2).prod(axis=1)
        np.testing.assert_allclose(means, joint @ states / joint.sum(), atol=1e-12)


def test_edge_gains_match_statsmodels():
    data = np.random.default_rng(3).normal(size=(4, 3, 10))
    for x, y, fresh_x, fresh_y, *gains in zip(*data, *edge_gains(*data), strict=True):
        scores = []
        for degree in (1, 0):
            fit = sm.OLS(y, np.vander(x, degree + 1)).fit()
            law = stats.norm(fit.predict(np.vander(fresh_x, degree + 1)), np.sqrt(fit.ssr / 10))
            scores.append(np.array([fit.llf, law.logpdf(fresh_y).sum()]))
        assert gains == pytest.approx(2 * (scores[0] - scores[1]))
