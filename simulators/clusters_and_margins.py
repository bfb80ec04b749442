"""k-means, PCA, Isomap and the maximum-margin classifier. Data have shape (reps, n, d)."""

import numpy as np
from numpy.random import Generator
from scipy import linalg, optimize, sparse, spatial

import statclaims as sc
from simulators.methods.learners import class_mean_rule, unit
from simulators.methods.least_squares import predict

Outputs = dict[str, np.ndarray]


def squared_distances(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """‖xᵢ − cⱼ‖² for each centre and each point, with shape (reps, k, n)."""
    offsets = x[:, None] - centres[:, :, None]
    return np.vecdot(offsets, offsets)


def nearest_centres(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Whether each point belongs to each centre, with shape (reps, k, n)."""
    nearest = squared_distances(x, centres).argmin(axis=1)
    return nearest[:, None] == np.arange(centres.shape[1])[:, None]


def within_cluster_squares(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The sum of squared distances from each point to its nearest centre."""
    return squared_distances(x, centres).min(axis=1).sum(axis=1)


def lloyd_step(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each centre moved to the mean of the points nearest to it, if there are any."""
    members = nearest_centres(x, centres)
    sizes = members.sum(axis=2, keepdims=True)
    return np.where(sizes, members @ x / np.maximum(sizes, 1), centres)


def kmeans(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The centres at which Lloyd's steps stop moving."""
    while not np.array_equal(moved := lloyd_step(x, centres), centres):
        centres = moved
    return centres


def three_clusters(rng: Generator, reps: int, n: int, d: int, gap: float) -> np.ndarray:
    """Points dealt in turn to unit Gaussians at −gap, 0 and gap on the first axis."""
    means = np.zeros((n, d))
    means[:, 0] = np.resize([-gap, 0, gap], n)
    return rng.normal(means, size=(reps, n, d))


@sc.simulator
def lloyd_descent(
    rng: Generator, reps: int, *, n: int, d: int, k: int, gap: float, steps: int
) -> Outputs:
    """Lloyd's steps from centres drawn at random in the data's bounding box.

    Gives the sum of squares at the start and after each step, the size of each cluster at each
    step, and how far its centre moves.
    """
    x = three_clusters(rng, reps, n, d, gap)
    centres = rng.uniform(x.min(axis=1)[:, None], x.max(axis=1)[:, None], (reps, k, d))
    squares, sizes, moves = [within_cluster_squares(x, centres)], [], []
    for _ in range(steps):
        sizes.append(nearest_centres(x, centres).sum(axis=2))
        before, centres = centres, lloyd_step(x, centres)
        squares.append(within_cluster_squares(x, centres))
        moves.append(np.linalg.norm(centres - before, axis=2))
    return {
        "sum of squares": np.stack(squares, axis=1),
        "sizes": np.stack(sizes, axis=1),
        "moves": np.stack(moves, axis=1),
    }


@sc.simulator(block=200)
def kmeans_restarts(rng: Generator, reps: int, *, n: int, gap: float) -> Outputs:
    """The sum of squares at which 3-means settles in the plane, from two kinds of start."""
    x = three_clusters(rng, reps, n, 2, gap)
    chosen = rng.permuted(np.tile(np.arange(n), (reps, 1)), axis=1)[:, :3]
    starts = {
        "one from each cluster": x[:, :3],
        "three at random": np.take_along_axis(x, chosen[:, :, None], axis=1),
    }
    return {name: within_cluster_squares(x, kmeans(x, start)) for name, start in starts.items()}


def principal_components(x: np.ndarray, k: int) -> np.ndarray:
    """The top k right singular vectors of x as it is given, with shape (reps, d, k)."""
    return np.linalg.svd(x, full_matrices=False).Vh[:, :k].mT


def reconstruction_error(x: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The mean squared distance from the points to the span of orthonormal columns."""
    projection = x @ basis @ basis.mT
    return ((x - projection) ** 2).sum(axis=2).mean(axis=1)


@sc.simulator
def pca_residuals(
    rng: Generator,
    reps: int,
    *,
    n: int,
    k: int,
    mean: np.ndarray,
    covariance: np.ndarray,
    centre: bool = True,
) -> Outputs:
    """What k components leave of n Gaussian points about their mean, and what a rival does.

    The rival subspace is the components disturbed by anything from a nudge to a complete change.
    Without `centre`, the components are those of the raw data.
    """
    raw = rng.multivariate_normal(mean, covariance, size=(reps, n))
    xbar = raw.mean(axis=1, keepdims=True)
    x = raw - xbar
    basis = principal_components(x if centre else raw, k)
    rival, _ = np.linalg.qr(rng.normal(basis, rng.choice([0.01, 0.1, 1, 10], size=(reps, 1, 1))))
    return {
        "residual": reconstruction_error(x, basis),
        "rival's residual": reconstruction_error(x, rival),
        "residual of the mean": reconstruction_error(xbar, basis),
        "data": raw,
    }


def isomap(x: np.ndarray, neighbours: int) -> np.ndarray:
    """One coordinate for one data set: classical scaling of paths through the neighbour graph.

    Should the graph fall apart, its pieces are put as far apart as its longest path.
    """
    n = len(x)
    lengths, ends = spatial.KDTree(x).query(x, k=neighbours + 1)  # The nearest is the point itself.
    starts, _ = np.indices(ends.shape)
    graph = sparse.csr_array((lengths.ravel(), (starts.ravel(), ends.ravel())), shape=(n, n))
    paths = sparse.csgraph.dijkstra(graph, directed=False)
    squares = np.minimum(paths, paths[np.isfinite(paths)].max()) ** 2

    means = squares.mean(axis=1)
    gram = -(squares - means - means[:, None] + means.mean()) / 2
    (value,), vector = linalg.eigh(gram, subset_by_index=(n - 1, n - 1))
    return np.sqrt(value) * vector[:, 0]


@sc.simulator(block=25)
def unrolled_spiral(
    rng: Generator, reps: int, *, n: int, turns: float, method: str, neighbours: int = 4
) -> Outputs:
    """n noisy points x near (t cos t, t sin t), their rising t, and "isomap" or "pca" coordinate.

    There is one point in each of n equal stretches of t, so the curve has no long gaps.
    """
    ends = np.linspace(np.pi, np.pi + 2 * np.pi * turns, n + 1)
    t = rng.uniform(ends[:-1], ends[1:], size=(reps, n))
    x = rng.normal(np.stack([t * np.cos(t), t * np.sin(t)], axis=2), 0.05)
    if method == "isomap":
        coordinate = np.array([isomap(points, neighbours) for points in x])
    else:
        x = x - x.mean(axis=1, keepdims=True)
        coordinate = (x @ principal_components(x, 1))[:, :, 0]
    return {"x": x, "t": t, "coordinate": coordinate}


def max_margin(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The unit w that maximises min yᵢwᵀxᵢ, for data separable through the origin.

    It points along Σαᵢyᵢxᵢ, where α ≥ 0 minimises ‖Σαᵢyᵢxᵢ‖² + (Σαᵢ − 1)²: the dual problem,
    as non-negative least squares.
    """
    reps, n, d = x.shape
    z = (y[:, :, None] * x).mT
    systems = np.concatenate([z, np.ones((reps, 1, n))], axis=1)
    target = np.append(np.zeros(d), 1)
    alpha = np.array([optimize.nnls(a, target, maxiter=10_000)[0] for a in systems])
    return unit(predict(z, alpha))


@sc.simulator(block=250)
def separable_fit(
    rng: Generator, reps: int, *, n: int, d: int, stretch: float, rule: str
) -> Outputs:
    """The "max margin" or "class mean" rule on n points with y = sign(uᵀx), tested on 20 more.

    x ~ N(0, Σ), where Σ is I with its first axis stretched, and u ~ N(0, Σ⁻¹). The rival is the
    fitted rule, slightly disturbed.
    """
    sd = np.ones(d)
    sd[0] = stretch
    u = unit(rng.normal(0, 1 / sd, (reps, d)))
    x, fresh = rng.normal(0, sd, (reps, n, d)), rng.normal(0, sd, (reps, 20, d))
    y = np.sign(predict(x, u))
    w = {"max margin": max_margin, "class mean": class_mean_rule}[rule](x, y)

    def margin(w: np.ndarray) -> np.ndarray:
        return (y * predict(x, w)).min(axis=1)

    return {
        "margin": margin(w),
        "true rule's margin": margin(u),
        "rival's margin": margin(unit(rng.normal(w, 0.01))),
        "test error": (np.sign(predict(fresh, w)) != np.sign(predict(fresh, u))).mean(axis=1),
    }
