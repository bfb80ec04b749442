"""Learners for settings other than one labelled sample: unlabelled data, streams and rewards."""

import numpy as np

from simulators.methods.least_squares import predict


def unit(w: np.ndarray) -> np.ndarray:
    """w/‖w‖ along the last axis."""
    return w / np.linalg.norm(w, axis=-1, keepdims=True)


def class_mean_rule(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The direction of Σyᵢxᵢ, for labels ±1."""
    return unit(predict(x.mT, y))


def signed_top_eigenvector(unlabelled: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The top eigenvector of the unlabelled XᵀX, pointed the way that agrees with Σyᵢxᵢ."""
    v = np.linalg.eigh(unlabelled.mT @ unlabelled).eigenvectors[:, :, -1]
    return v * np.sign(np.vecdot(y, predict(x, v)))[:, None]


def self_train(x: np.ndarray, u: np.ndarray) -> np.ndarray:
    """The mean of ŷx, where ŷ = sign(uᵀx) is the rule u's own guess at the label."""
    return predict(x.mT, np.sign(x @ u)) / x.shape[1]


def density_weighted_mean(x: np.ndarray, y: np.ndarray, p: float) -> np.ndarray:
    """The mean of y with weights p(x)/p̂(x), for binary x whose true rate is p."""
    p_hat = x.mean(axis=1, keepdims=True)
    weights = np.where(x, p, 1 - p) / np.where(x, p_hat, 1 - p_hat)
    return (weights * y).mean(axis=1)


def perceptron(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the number of mistakes after one pass from w = 0. A tie is a mistake."""
    reps, n, d = x.shape
    w, mistakes = np.zeros((reps, d)), np.zeros(reps, dtype=int)
    for t in range(n):
        wrong = np.sign(np.vecdot(w, x[:, t])) != y[:, t]
        w[wrong] += y[wrong, t, None] * x[wrong, t]
        mistakes += wrong
    return w, mistakes


def q_learning(
    successor: np.ndarray, reward: np.ndarray, gamma: float, actions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Q after taking `actions` from state 0 and Q = 0 at learning rate 1, and the rounds completed.

    `successor` and `reward` have shape (reps, states, actions). A round ends once every
    state-action pair has been tried in it.
    """
    reps = len(reward)
    rows, state = np.arange(reps), np.zeros(reps, dtype=int)
    q, tried = np.zeros_like(reward), np.zeros(reward.shape, dtype=bool)
    rounds = np.zeros(reps, dtype=int)
    for action in actions.T:
        pair = rows, state, action
        next_state = successor[pair]
        q[pair] = reward[pair] + gamma * q[rows, next_state].max(axis=1)
        state = next_state

        tried[pair] = True
        complete = tried.all(axis=(1, 2))
        rounds += complete
        tried[complete] = False
    return q, rounds


def optimal_q(successor: np.ndarray, reward: np.ndarray, gamma: float) -> np.ndarray:
    """Q* by policy iteration, which knows the whole model and solves for each policy's value."""
    reps, states, _ = reward.shape
    rows, each_state, identity = np.arange(reps)[:, None], np.arange(states), np.eye(states)
    policy = np.zeros((reps, states), dtype=int)
    while True:
        chosen = rows, each_state, policy
        transitions = identity[successor[chosen]]
        # The policy's value solves V = r + γPV.
        value = np.linalg.solve(identity - gamma * transitions, reward[chosen][..., None])[..., 0]
        q = reward + gamma * value[rows[..., None], successor]
        improvable = q.max(axis=2) > q[chosen] + 1e-12  # Rounding must not break a tie.
        if not improvable.any():
            return q
        policy = np.where(improvable, q.argmax(axis=2), policy)
