"""Semi-supervised, active, online and reinforcement learning, and PAC learning."""

import numpy as np
from numpy.random import Generator

import statclaims as sc
from simulators.methods.learners import (
    class_mean_rule,
    density_weighted_mean,
    optimal_q,
    perceptron,
    q_learning,
    self_train,
    signed_top_eigenvector,
    unit,
)
from simulators.methods.least_squares import ols, predict

Outputs = dict[str, np.ndarray]


def two_clusters(
    rng: Generator, reps: int, n: int, d: int, distance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Points x ~ N(cμ, I) and their clusters c = ±1, with μ at `distance` along the first axis."""
    centre = rng.choice([-distance, distance], size=(reps, n))
    x = rng.normal(size=(reps, n, d))
    x[:, :, 0] += centre
    return x, np.sign(centre)


def guesses(w: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The labels sign(wᵀx)."""
    return np.sign(predict(x, w))


def error_rate(w: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The share of labels y = ±1 that sign(wᵀx) gets wrong."""
    return (guesses(w, x) != y).mean(axis=1)


@sc.simulator
def semi_supervised_errors(
    rng: Generator, reps: int, *, d: int, distance: float, labels: int, aligned: bool
) -> Outputs:
    """Error on 100 fresh points, from a few labels alone and with 500 unlabelled points too.

    The label is the cluster if `aligned`, and otherwise the sign of the second coordinate. A spread
    is the mean square of the unlabelled points along a direction.
    """

    def labelled(n: int) -> tuple[np.ndarray, np.ndarray]:
        x, cluster = two_clusters(rng, reps, n, d, distance)
        return x, cluster if aligned else np.sign(x[:, :, 1])

    train, test = labelled(labels), labelled(100)
    unlabelled, _ = two_clusters(rng, reps, 500, d, distance)
    v = signed_top_eigenvector(unlabelled, *train)
    return {
        "risk from labels alone": error_rate(class_mean_rule(*train), *test),
        "risk with unlabelled points": error_rate(v, *test),
        "spread along the rule": (predict(unlabelled, v) ** 2).mean(axis=1),
        "spread along μ": (unlabelled[:, :, 0] ** 2).mean(axis=1),
    }


@sc.simulator
def reweighted_means(
    rng: Generator, reps: int, *, n: int, p: float, delta: float, sigma: float
) -> Outputs:
    """The plain and density-weighted means of n labels y ~ N(Δx, σ²), with x ~ Bern(p)."""
    x = rng.random((reps, n)) < p
    y = rng.normal(delta * x, sigma)
    return {
        "plain mean": y.mean(axis=1),
        "weighted mean": density_weighted_mean(x, y, p),
        "both values seen": x.any(axis=1) & ~x.all(axis=1),
    }


@sc.simulator
def self_trained_weights(
    rng: Generator, reps: int, *, distance: float, start: tuple[float, ...], n: int
) -> np.ndarray:
    """The refit of the rule `start` to its own labels for n points from two clusters."""
    x, _ = two_clusters(rng, reps, n, len(start), distance)
    return self_train(x, np.array(start))


@sc.simulator
def self_training_errors(
    rng: Generator, reps: int, *, distance: float, start: tuple[float, ...], n: int, refits: int
) -> Outputs:
    """Error on 100 fresh points, whose label is their cluster, before and after such refits.

    Also gives the last rule's error on the labels that it was fitted to.
    """
    x, _ = two_clusters(rng, reps, n, len(start), distance)
    test = two_clusters(rng, reps, 100, len(start), distance)
    u = w = np.tile(start, (reps, 1))
    for _ in range(refits):
        own_labels = guesses(w, x)
        w = class_mean_rule(x, own_labels)
    return {
        "risk before": error_rate(u, *test),
        "risk after": error_rate(w, *test),
        "error on its own labels": error_rate(w, x, own_labels),
    }


@sc.simulator
def ols_self_training(
    rng: Generator, reps: int, *, d: int, labels: int, unlabelled: int
) -> Outputs:
    """OLS on the labelled points (x, y), and again with its own predictions as further labels."""
    w = rng.normal(size=(reps, d))
    x, extra = rng.normal(size=(reps, labels, d)), rng.normal(size=(reps, unlabelled, d))
    y = rng.normal(predict(x, w))
    before = ols(x, y)
    after = ols(np.hstack([x, extra]), np.hstack([y, predict(extra, before)]))
    return {"x": x, "y": y, "truth": w, "before": before, "after": after}


def with_intercept(x: np.ndarray) -> np.ndarray:
    """The design with columns 1 and x."""
    return np.column_stack([np.ones_like(x), x])


def planned_queries(plan: str, n: int) -> np.ndarray:
    """n inputs in [−1, 1]: alternating between the "ends", or on an even "grid"."""
    return {"ends": np.resize([-1.0, 1.0], n), "grid": np.linspace(-1, 1, n)}[plan]


@sc.simulator
def queried_slope(
    rng: Generator, reps: int, *, plan: str, n: int, slope: float, sigma: float
) -> np.ndarray:
    """The slope of the OLS line through labels y ~ N(slope·x, σ²) at planned queries."""
    x = planned_queries(plan, n)
    y = rng.normal(slope * x, sigma, (reps, n))
    return ols(with_intercept(x), y)[:, 1]


@sc.simulator
def queried_parabola_error(
    rng: Generator, reps: int, *, plan: str, n: int, sigma: float
) -> np.ndarray:
    """The squared gap at a fresh x ~ U(−1, 1) between x² and a line fitted to noisy queries."""
    x, fresh = planned_queries(plan, n), rng.uniform(-1, 1, reps)
    w = ols(with_intercept(x), rng.normal(x**2, sigma, (reps, n)))
    prediction = np.vecdot(with_intercept(fresh), w)
    return (prediction - fresh**2) ** 2


@sc.simulator
def perceptron_run(
    rng: Generator, reps: int, *, n: int, d: int, radius: float, margin: float, flip: float = 0.0
) -> Outputs:
    """One pass over n points of length `radius`, labelled sign(x₁) and then flipped at random.

    Every point lies on the margin, |x₁| = `margin`, where it is hardest to learn.
    """
    x = rng.normal(size=(reps, n, d))
    y = np.sign(x[:, :, 0])
    x[:, :, 0] = np.copysign(margin, y)
    x[:, :, 1:] = np.sqrt(radius**2 - margin**2) * unit(x[:, :, 1:])
    w, mistakes = perceptron(x, np.where(rng.random((reps, n)) < flip, -y, y))
    return {"w": w, "mistakes": mistakes, "longest": np.linalg.norm(x, axis=2).max(axis=1)}


def random_mdp(rng: Generator, reps: int, states: int, actions: int) -> tuple[np.ndarray, ...]:
    """Random successors and N(0, 1) rewards. Action 0 goes round a cycle of all the states."""
    successor = rng.integers(states, size=(reps, states, actions))
    successor[:, :, 0] = np.roll(np.arange(states), 1)
    return successor, rng.normal(size=(reps, states, actions))


@sc.simulator
def q_learning_run(
    rng: Generator, reps: int, *, states: int, actions: int, gamma: float, steps: int
) -> Outputs:
    """‖Q − Q*‖∞ before and after Q-learning by random actions, and the rounds completed."""
    successor, reward = random_mdp(rng, reps, states, actions)
    q, rounds = q_learning(successor, reward, gamma, rng.integers(actions, size=(reps, steps)))
    best = optimal_q(successor, reward, gamma)
    return {
        "worst error before": abs(best).max(axis=(1, 2)),
        "worst error": abs(q - best).max(axis=(1, 2)),
        "rounds": rounds,
    }


def discounted_returns(
    successor: np.ndarray, reward: np.ndarray, gamma: float, policy: np.ndarray
) -> np.ndarray:
    """Σγᵗrₜ from each state, over the first 100 steps of following `policy` (reps, states)."""
    rows, state = np.indices(policy.shape)
    total = np.zeros(policy.shape)
    for t in range(100):
        pair = rows, state, policy[rows, state]
        total += gamma**t * reward[pair]
        state = successor[pair]
    return total


@sc.simulator(block=500)
def policy_returns(
    rng: Generator, reps: int, *, states: int, actions: int, gamma: float, steps: int
) -> Outputs:
    """What two policies earn from each state, the most that any can, and the rounds completed.

    The learned policy takes the best action in Q, after Q-learning by random actions. The myopic
    one takes the best immediate reward.
    """
    successor, reward = random_mdp(rng, reps, states, actions)
    q, rounds = q_learning(successor, reward, gamma, rng.integers(actions, size=(reps, steps)))
    return {
        "learned": discounted_returns(successor, reward, gamma, q.argmax(axis=2)),
        "myopic": discounted_returns(successor, reward, gamma, reward.argmax(axis=2)),
        "optimal": optimal_q(successor, reward, gamma).max(axis=2),
        "rounds": rounds,
    }


def first_consistent_word(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The first j for which the rule “y = xⱼ” makes no mistake on x (reps, n, words)."""
    return (x == y[:, :, None]).all(axis=1).argmax(axis=1)


@sc.simulator
def keyword_learner(rng: Generator, reps: int, *, words: int, p: float, n: int) -> Outputs:
    """A learner's search of n messages for the one word that decides their label.

    Each word is in a message independently with probability p. The label is whether the last word
    is, so the learner, which takes the first word that fits, is as unlucky as it can be.
    """
    x, fresh = rng.random((reps, n, words)) < p, rng.random((reps, words)) < p
    chosen = first_consistent_word(x, y=x[:, :, -1])
    return {
        "wrong rule": chosen != words - 1,
        "test error": fresh[np.arange(reps), chosen] != fresh[:, -1],
    }


@sc.simulator
def threshold_risk(rng: Generator, reps: int, *, theta: float, n: int) -> np.ndarray:
    """The risk of cutting at the largest positive example, for x ~ U(0, 1) and y = 1[x ≤ θ]."""
    x = rng.random((reps, n))
    y = x <= theta
    cut = np.where(y, x, 0).max(axis=1)
    return theta - cut


@sc.simulator
def memoriser_risk(rng: Generator, reps: int, *, points: int, n: int) -> np.ndarray:
    """The risk of recalling n examples and otherwise saying 0, when points have random labels."""
    labels = rng.integers(2, size=(reps, points))
    seen = np.arange(reps)[:, None], rng.integers(points, size=(reps, n))
    recalled = np.zeros_like(labels)
    recalled[seen] = labels[seen]
    return (recalled != labels).mean(axis=1)
