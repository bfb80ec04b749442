"""Nearest neighbours, and what dimension does to them."""

import numpy as np
from numpy.random import Generator

import statclaims as sc
from simulators.methods.learners import unit
from simulators.methods.least_squares import squared_norm


def knn_average(x: np.ndarray, y: np.ndarray, query: np.ndarray, k: int) -> np.ndarray:
    """The mean label of the k points nearest each query; above ½ is a majority vote for 1.

    Shapes are (reps, n, d) for `x`, (reps, n) for `y` and (reps, d) for `query`.
    """
    distance = squared_norm(x - query[:, None])
    nearest = distance.argsort(axis=1)[:, :k]
    return np.take_along_axis(y, nearest, axis=1).mean(axis=1)


def nearest_distance(offsets: np.ndarray) -> np.ndarray:
    """The length of the shortest of each replication's n offsets from its query."""
    return np.sqrt(squared_norm(offsets).min(axis=1))


@sc.simulator
def knn_classifier(
    rng: Generator, reps: int, *, n: int, k: int, left: float, right: float
) -> dict[str, np.ndarray]:
    """Whether a k-NN vote among n examples errs on a fresh example, and on one of the n.

    x ~ U(0, 1), and P(y = 1 | x) is `left` up to x = ½ and `right` beyond.
    """
    x = rng.random((reps, n + 1, 1))
    y = rng.random((reps, n + 1)) < np.where(x[..., 0] > 0.5, right, left)

    def errs_on(i: int) -> np.ndarray:
        return (knn_average(x[:, :n], y[:, :n], x[:, i], k) > 0.5) != y[:, i]

    return {"test_error": errs_on(n), "train_error": errs_on(0)}


@sc.simulator
def knn_regression_at_zero(
    rng: Generator, reps: int, *, n: int, k: int, beta: float, sigma: float
) -> np.ndarray:
    """The k-NN prediction at x = 0, from n examples x ~ U(0, 1), y = βx + N(0, σ²)."""
    x = rng.random((reps, n, 1))
    y = beta * x[..., 0] + rng.normal(0, sigma, size=(reps, n))
    return knn_average(x, y, np.zeros((reps, 1)), k)


@sc.simulator
def one_nn_before_a_step(rng: Generator, reps: int, *, n: int, a: float) -> np.ndarray:
    """The 1-NN prediction at x = 0, from n examples x ~ U(0, 1), y = 1[x > a]."""
    x = rng.random((reps, n, 1))
    return knn_average(x, x[..., 0] > a, np.zeros((reps, 1)), k=1)


def on_sphere(rng: Generator, size: tuple[int, ...], d: int) -> np.ndarray:
    """Points uniform on the unit sphere in Rᵈ, along a new last axis."""
    return unit(rng.normal(size=(*size, d)))


@sc.simulator
def nearest_in_ball(rng: Generator, reps: int, *, n: int, d: int) -> np.ndarray:
    """The distance from the centre of the unit d-ball to the nearest of n uniform points."""
    # Dropping two coordinates of a uniform point on a sphere leaves it uniform in the ball.
    # Rejection from a cube would be plainer, but takes 63 tries a point at d = 8.
    return nearest_distance(on_sphere(rng, (reps, n), d + 2)[..., :d])


@sc.simulator
def in_boundary_cell(rng: Generator, reps: int, *, d: int, cells: int) -> np.ndarray:
    """Whether a uniform point's cell touches the surface of [0, 1]ᵈ, cut into `cells` a side."""
    index = np.floor(cells * rng.random((reps, d)))
    return ((index == 0) | (index == cells - 1)).any(axis=1)


@sc.simulator
def squared_distance_in_cube(rng: Generator, reps: int, *, d: int) -> np.ndarray:
    """The squared distance between two uniform points of [0, 1]ᵈ."""
    return squared_norm(rng.random((reps, d)) - rng.random((reps, d)))


@sc.simulator
def nearest_on_sphere(rng: Generator, reps: int, *, n: int, ambient: int) -> np.ndarray:
    """The distance from a query to the nearest of n points, all on a 2-sphere in a larger space."""
    # Three orthonormal directions, oblique to the axes, so that every coordinate varies.
    frame, _ = np.linalg.qr(np.vander(np.linspace(1, 2, ambient), 3))
    x = on_sphere(rng, (reps, n), 3) @ frame.T
    query = on_sphere(rng, (reps,), 3) @ frame.T
    return nearest_distance(x - query[:, None])


@sc.simulator
def gaussian_neighbour_ratio(rng: Generator, reps: int, *, n: int, d: int) -> np.ndarray:
    """Among n points from N(0, I), the least distance from the origin over the second least."""
    squared = np.sort(squared_norm(rng.normal(size=(reps, n, d))), axis=1)
    return np.sqrt(squared[:, 0] / squared[:, 1])
