"""The learners against scikit-learn, statsmodels and brute force."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import Perceptron

from simulators.methods.learners import (
    density_weighted_mean,
    optimal_q,
    perceptron,
    q_learning,
    self_train,
    signed_top_eigenvector,
)
from simulators.other_settings import discounted_returns, first_consistent_word, random_mdp


def test_signed_eigenvector_is_the_top_singular_vector_facing_the_labels():
    rng = np.random.default_rng(0)
    pools, xs = rng.normal(size=(6, 40, 4)), rng.normal(size=(6, 3, 4))
    ys = rng.choice([-1.0, 1.0], size=(6, 3))
    for pool, x, y, v in zip(pools, xs, ys, signed_top_eigenvector(pools, xs, ys), strict=True):
        assert abs(TruncatedSVD(1, random_state=0).fit(pool).components_[0] @ v) == pytest.approx(1)
        assert y @ x @ v > 0


def test_self_training_regresses_the_points_on_their_guessed_labels():
    xs, u = np.random.default_rng(1).normal(size=(4, 20, 2)), np.array([0.6, -0.8])
    for x, w in zip(xs, self_train(xs, u), strict=True):
        guesses = np.where(x @ u > 0, 1.0, -1.0)
        np.testing.assert_allclose(w, [sm.OLS(column, guesses).fit().params[0] for column in x.T])


def test_density_weighting_is_the_regression_line_at_the_true_mean_of_x():
    rng = np.random.default_rng(2)
    xs, ys = rng.random((4, 20)) < 0.5, rng.normal(size=(4, 20))
    for x, y, mean in zip(xs, ys, density_weighted_mean(xs, ys, 0.3), strict=True):
        assert mean == pytest.approx(sm.OLS(y, sm.add_constant(1.0 * x)).fit().params @ [1, 0.3])


def test_perceptron_matches_scikit_learn():
    rng = np.random.default_rng(3)
    xs, ys = rng.normal(size=(3, 25, 3)), rng.choice([-1.0, 1.0], size=(3, 25))
    for x, y, w, mistakes in zip(xs, ys, *perceptron(xs, ys), strict=True):
        reference = Perceptron(fit_intercept=False)
        path = [
            reference.partial_fit(x[[t]], y[[t]], classes=[-1, 1]).coef_[0].copy()
            for t in range(25)
        ]
        np.testing.assert_allclose(w, path[-1])
        assert mistakes == len(np.unique(path, axis=0))


def test_policy_iteration_and_q_learning_match_the_best_of_all_policies():
    rng = np.random.default_rng(4)
    successors, rewards = random_mdp(rng, 5, states=3, actions=2)
    best = np.full(rewards.shape, -np.inf)
    rows = np.arange(5)[:, None, None]
    for policy in map(np.array, itertools.product(range(2), repeat=3)):
        total, state = rewards.copy(), successors
        for t in range(1, 60):
            pair = rows, state, policy[state]
            total, state = total + 0.6**t * rewards[pair], successors[pair]
        best = np.maximum(best, total)

    learned, _ = q_learning(successors, rewards, 0.6, rng.integers(2, size=(5, 2000)))
    np.testing.assert_allclose(optimal_q(successors, rewards, 0.6), best)
    np.testing.assert_allclose(learned, best)


def test_a_round_ends_when_every_pair_has_been_tried_in_it():
    actions = np.array([[0, 0, 0, 0, 0], [0, 0, 1, 1, 1], [0, 1, 1, 0, 1]])
    _, rounds = q_learning(np.zeros((3, 1, 2), dtype=int), np.ones((3, 1, 2)), 0.5, actions)
    assert rounds.tolist() == [0, 1, 2]


def test_discounted_returns_solve_the_bellman_equation():
    rng = np.random.default_rng(5)
    successors, rewards = random_mdp(rng, 4, states=5, actions=3)
    policies = rng.integers(3, size=(4, 5))
    values = discounted_returns(successors, rewards, 0.8, policies)
    for successor, reward, policy, value in zip(successors, rewards, policies, values, strict=True):
        chosen = np.arange(5), policy
        np.testing.assert_allclose(
            value, reward[chosen] + 0.8 * value[successor[chosen]], atol=1e-8
        )


def test_the_keyword_learner_takes_the_first_word_that_fits():
    messages = np.array([[[1, 1, 1, 1], [1, 0, 0, 0], [0, 0, 1, 1]]])
    assert first_consistent_word(messages, messages[:, :, -1]).tolist() == [2]
