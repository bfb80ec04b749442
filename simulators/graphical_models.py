"""Data from directed and undirected graphical models, and what inference makes of it."""

import functools
import itertools

import numpy as np
from numpy.random import Generator

import statclaims as sc
from simulators.methods.graph_algorithms import (
    Edges,
    Graph,
    enumerated_moments,
    forward_filter,
    grid_edges,
    ring_edges,
    spin_states,
    state_probabilities,
    sum_product,
)

Outputs = dict[str, np.ndarray]


def centred(x: np.ndarray) -> np.ndarray:
    """Each row less its mean."""
    return x - x.mean(axis=1, keepdims=True)


def slope(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Σxy/Σx², the least-squares slope of y on x for centred rows, as a column."""
    return (np.vecdot(x, y) / np.vecdot(x, x))[:, None]


def correlation(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Σxy/√(Σx²Σy²), the sample correlation of centred rows."""
    return np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))


def partial_correlations(data: Outputs, observed: str) -> Outputs:
    """The correlation of each pair of other variables, as "AB", with `observed` regressed out."""
    residuals = {node: centred(values) for node, values in data.items()}
    for node in observed:
        x = residuals.pop(node)
        residuals = {other: y - slope(x, y) * x for other, y in residuals.items()}
    pairs = itertools.combinations(sorted(residuals), 2)
    return {a + b: correlation(residuals[a], residuals[b]) for a, b in pairs}


@sc.simulator
def partial_t_statistics(
    rng: Generator, reps: int, *, graph: Graph, observed: str, n: int
) -> Outputs:
    """r√(ν/(1 − r²)) for each partial correlation r in n draws from a linear-Gaussian network.

    A node is a weighted sum of its parents plus N(0, 1) noise. Each replication has its own
    N(0, 1) weights, so only what the graph itself implies can hold throughout.
    """
    data: Outputs = {}
    for node, parents in graph:
        mean = sum(rng.normal(size=(reps, 1)) * data[parent] for parent in parents)
        data[node] = rng.normal(mean, size=(reps, n))
    nu = n - 2 - len(observed)
    correlations = partial_correlations(data, observed)
    return {pair: r * np.sqrt(nu / (1 - r**2)) for pair, r in correlations.items()}


@sc.simulator
def two_causes(rng: Generator, reps: int, *, a: float, b: float) -> Outputs:
    """Independent causes A ~ Bern(a) and B ~ Bern(b) of the effect C = A or B."""
    first, second = rng.random(reps) < a, rng.random(reps) < b
    return {"A": first, "B": second, "C": first | second}


def flipped(rng: Generator, bits: np.ndarray, rate: float | np.ndarray) -> np.ndarray:
    """The bits, each turned over independently with probability `rate`."""
    return np.where(rng.random(bits.shape) < rate, ~bits, bits)


@sc.simulator
def two_state_chain(rng: Generator, reps: int, *, a: float, b: float, t: int) -> np.ndarray:
    """The state after t steps of a chain from 0 with P(0 → 1) = a and P(1 → 0) = b."""
    state = np.zeros(reps, dtype=bool)
    for _ in range(t):
        state = flipped(rng, state, np.where(state, b, a))
    return state


def hidden_chain(
    rng: Generator, reps: int, switch: float, misread: float, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """The last state of a binary chain with a fair start, and a noisy reading of every state."""
    state = rng.choice([False, True], size=reps)
    readings = []
    for _ in range(length):
        state = flipped(rng, state, switch)
        readings.append(flipped(rng, state, misread))
    return state, np.column_stack(readings)


@sc.simulator(block=2000)
def filter_and_enumeration(
    rng: Generator, reps: int, *, switch: float, misread: float, length: int
) -> Outputs:
    """P(last state = 1 | readings) from the forward filter, and from a sum over every path."""
    _, readings = hidden_chain(rng, reps, switch, misread, length)
    paths = np.array(list(itertools.product([False, True], repeat=length)))
    prior = np.where(np.diff(paths), switch, 1 - switch).prod(axis=1)
    likelihood = np.where(readings[:, None] == paths, 1 - misread, misread).prod(axis=2)
    joint = prior * likelihood
    return {
        "filter": forward_filter(readings, switch, misread),
        "enumeration": joint[:, paths[:, -1]].sum(axis=1) / joint.sum(axis=1),
    }


@sc.simulator
def filter_scores(
    rng: Generator, reps: int, *, switch: float, misread: float, length: int
) -> Outputs:
    """How the filter's belief f about the last state fares against that state."""
    state, readings = hidden_chain(rng, reps, switch, misread, length)
    f = forward_filter(readings, switch, misread)
    return {
        "error rate": f.round() != state,
        "predicted error rate": np.minimum(f, 1 - f),
        "Brier score": (f - state) ** 2,
    }


@sc.simulator(block=2000)
def messages_and_enumeration(
    rng: Generator, reps: int, *, edges: Edges, scale: float, sweeps: int
) -> Outputs:
    """Each E sᵢ, then each edge's E sᵢsⱼ, by two methods, for N(0, scale²) couplings and fields."""
    couplings = rng.normal(0, scale, (reps, len(edges)))
    fields = rng.normal(0, scale, (reps, len(np.unique(edges))))
    return {
        "sum-product": np.hstack(sum_product(edges, couplings, fields, sweeps)),
        "enumeration": np.hstack(enumerated_moments(edges, couplings, fields)),
    }


def draw_spins(rng: Generator, reps: int, edges: Edges, coupling: float) -> np.ndarray:
    """Exact draws from the Ising model with one coupling on every edge and no field."""
    nodes = len(np.unique(edges))
    p = state_probabilities(edges, np.full(len(edges), coupling), np.zeros(nodes))
    return rng.choice(spin_states(nodes), size=reps, p=p)


@sc.simulator
def ring_neighbours_agree(rng: Generator, reps: int, *, m: int, coupling: float) -> np.ndarray:
    """Whether the first two of a ring of m spins are equal."""
    s = draw_spins(rng, reps, ring_edges(m), coupling)
    return s[:, 0] == s[:, 1]


@sc.simulator(block=2000)
def ring_loopy_correlation(
    rng: Generator, reps: int, *, m: int, coupling: float, sweeps: int
) -> np.ndarray:
    """E s₀s₁ on that ring according to loopy belief propagation, from a random first message."""
    couplings, fields = np.full((reps, m), coupling), np.zeros((reps, m))
    start = rng.uniform(0.2, 1, (reps, 2))
    _, correlations = sum_product(ring_edges(m), couplings, fields, sweeps, start)
    return correlations[:, 0]


@sc.simulator
def gibbs_chain(
    rng: Generator, reps: int, *, rho: float, x0: float, sweeps: int, simultaneous: bool = False
) -> Outputs:
    """Gibbs sampling of a standard bivariate normal from (x₀, 0): y given x, then x given y.

    With `simultaneous`, x is drawn given the y of the sweep before.
    """
    x, y = np.full(reps, x0), np.zeros(reps)
    sd = np.sqrt(1 - rho**2)
    for _ in range(sweeps):
        old_y, y = y, rng.normal(rho * x, sd)
        x = rng.normal(rho * (old_y if simultaneous else y), sd)
    return {"x": x, "y": y}


@functools.lru_cache(maxsize=4)
def posterior_pixel_means(height: int, width: int, coupling: float, flip: float) -> np.ndarray:
    """E[pixel | noisy image] under an Ising prior, for each of the `spin_states` as noisy image.

    The posterior is an Ising model too, in which a reading of ±1 is a field of ±½ ln((1 − q)/q).
    """
    edges = grid_edges(height, width)
    fields = spin_states(height * width) * np.log((1 - flip) / flip) / 2
    means, _ = enumerated_moments(edges, np.full(len(edges), coupling), fields)
    return means


@sc.simulator
def denoised_image(
    rng: Generator,
    reps: int,
    *,
    height: int,
    width: int,
    coupling: float,
    assumed: float,
    flip: float,
) -> Outputs:
    """Shares of pixels, when an Ising image is flipped at random and restored as sign(m).

    m is the posterior mean under a prior whose coupling is `assumed`.
    """
    image = draw_spins(rng, reps, grid_edges(height, width), coupling) > 0
    noisy = flipped(rng, image, flip)
    # There are far fewer possible images than replications, so each posterior is looked up.
    row = np.ravel_multi_index(tuple(noisy.T), [2 for _ in noisy.T])
    m = posterior_pixel_means(height, width, assumed, flip)[row]
    restored = m > 0
    return {
        "error rate": (restored != image).mean(axis=1),
        "predicted error rate": ((1 - abs(m)) / 2).mean(axis=1),
        "share changed": (restored != noisy).mean(axis=1),
    }


def deviance(residuals: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """−2 × the log-likelihood of each row under N(0, variance), less the constant n ln 2π."""
    n = residuals.shape[1]
    return n * np.log(variance) + np.vecdot(residuals, residuals) / variance


def edge_gains(
    x: np.ndarray, y: np.ndarray, fresh_x: np.ndarray, fresh_y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """2(ℓ with the edge x → y − ℓ without it), on the data that both are fitted to and on fresh.

    The factor p(x) is common to both graphs, so only p(y | x) is fitted.
    """
    xbar, ybar = x.mean(axis=1, keepdims=True), y.mean(axis=1, keepdims=True)
    w = slope(centred(x), centred(y))
    variance_without, variance_with = y.var(axis=1), (y - w * x).var(axis=1)

    def gain(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        prediction = ybar + w * (x - xbar)
        return deviance(y - ybar, variance_without) - deviance(y - prediction, variance_with)

    return gain(x, y), gain(fresh_x, fresh_y)


@sc.simulator
def spurious_edge(rng: Generator, reps: int, *, n: int) -> Outputs:
    """What an edge between independent Gaussians gains on n training points and n fresh ones."""
    x, y, fresh_x, fresh_y = (rng.normal(size=(reps, n)) for _ in range(4))
    training, fresh = edge_gains(x, y, fresh_x, fresh_y)
    return {
        "training gain": training,
        "fresh gain": fresh,
        "r²": correlation(centred(x), centred(y)) ** 2,
    }
