"""Inference in graphical models: Bayes ball, the forward filter, sum-product and enumeration.

A directed graph is its factorisation: (node, parents) pairs with parents first and one letter a
node, so p(A)p(B)p(C | A, B) is (("A", ""), ("B", ""), ("C", "AB")).

An undirected model is on spins sᵢ = ±1, with p(s) ∝ exp(Σ J_ij sᵢsⱼ + Σ hᵢsᵢ). Its couplings J
have shape (reps, edges) and its fields h have shape (reps, nodes).
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

Graph = tuple[tuple[str, str], ...]
Edges = Sequence[tuple[int, int]]

SPINS = np.array([-1.0, 1.0])


def bayes_ball(graph: Graph, start: str, observed: str) -> set[str]:
    """The unobserved nodes that a ball from `start` reaches (Shachter, 1998).

    Every other unobserved node is independent of `start` given the observed ones.
    """
    parents = dict(graph)
    children = {node: [child for child in parents if node in parents[child]] for node in parents}
    visited, pending = set(), [(start, "up")]
    while pending:
        node, heading = visit = pending.pop()
        if visit in visited:
            continue
        visited.add(visit)
        if node not in observed:
            pending += [(child, "down") for child in children[node]]
        bounces = heading == "down" and node in observed
        passes_up = heading == "up" and node not in observed
        if bounces or passes_up:
            pending += [(parent, "up") for parent in parents[node]]
    return {node for node, _ in visited if node not in observed}


def forward_filter(readings: np.ndarray, switch: float, misread: float) -> np.ndarray:
    """P(last state = 1 | all readings), for a binary chain with a fair start."""
    belief = np.full(len(readings), 0.5)
    for reading in readings.T:
        prior = belief * (1 - switch) + (1 - belief) * switch
        likelihood = np.where(reading, 1 - misread, misread)
        belief = prior * likelihood / (prior * likelihood + (1 - prior) * (1 - likelihood))
    return belief


def spin_states(nodes: int) -> np.ndarray:
    """All 2^nodes configurations, in the order of binary counting with −1 for 0."""
    return np.array(list(itertools.product(SPINS, repeat=nodes)))


def edge_products(edges: Edges, s: np.ndarray) -> np.ndarray:
    """sᵢsⱼ on each edge, for each row of spins."""
    return np.column_stack([s[:, i] * s[:, j] for i, j in edges])


def state_probabilities(edges: Edges, couplings: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """p(s) for each of the `spin_states`, by enumeration."""
    s = spin_states(fields.shape[-1])
    return softmax(couplings @ edge_products(edges, s).T + fields @ s.T, axis=-1)


def enumerated_moments(
    edges: Edges, couplings: np.ndarray, fields: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """E sᵢ at each node and E sᵢsⱼ on each edge, by enumeration."""
    p, s = state_probabilities(edges, couplings, fields), spin_states(fields.shape[1])
    return p @ s, p @ edge_products(edges, s)


def sum_product(
    edges: Edges,
    couplings: np.ndarray,
    fields: np.ndarray,
    sweeps: int,
    start: np.ndarray | float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """The beliefs about E sᵢ at each node and E sᵢsⱼ on each edge, after passing messages.

    The message from i to j is m_ij(sⱼ) ∝ Σ ψ_ij(sᵢ, sⱼ) φᵢ(sᵢ) Π m_ki(sᵢ), summed over sᵢ, with k
    running over i's other neighbours. All begin as `start`. A sweep goes backwards through the
    edges and then forwards: for a tree listed from its root, from the leaves to the root and back.
    On a graph with cycles this is loopy belief propagation.
    """
    products = np.outer(SPINS, SPINS)
    phi = [np.exp(np.outer(h, SPINS)) for h in fields.T]
    psi = {}
    for (i, j), coupling in zip(edges, couplings.T, strict=True):
        psi[i, j] = psi[j, i] = np.exp(np.multiply.outer(coupling, products))
    m = dict.fromkeys(psi, start)

    def gathered(i: int, without: int | None = None) -> np.ndarray:
        return phi[i] * math.prod(m[k, to] for k, to in m if to == i and k != without)

    def node_mean(i: int) -> np.ndarray:
        belief = gathered(i)
        return belief @ SPINS / belief.sum(axis=1)

    def edge_mean(i: int, j: int) -> np.ndarray:
        belief = gathered(i, without=j)[:, :, None] * psi[i, j] * gathered(j, without=i)[:, None]
        return belief.reshape(-1, 4) @ products.ravel() / belief.sum(axis=(1, 2))

    schedule = [*[(j, i) for i, j in reversed(edges)], *edges]
    for _ in range(sweeps):
        for i, j in schedule:
            message = np.vecdot(psi[j, i], gathered(i, without=j)[:, None])
            m[i, j] = message / message.sum(axis=1, keepdims=True)
    return (
        np.column_stack([node_mean(i) for i in range(len(phi))]),
        np.column_stack([edge_mean(i, j) for i, j in edges]),
    )


def ring_edges(m: int) -> Edges:
    """Each of m nodes joined to the next, and the last to the first."""
    return list(itertools.pairwise([*range(m), 0]))


def grid_edges(height: int, width: int) -> Edges:
    """Each pixel joined to the next in its row and in its column, numbered row by row."""
    pixels = np.arange(height * width).reshape(height, width)
    return [edge for line in [*pixels, *pixels.T] for edge in itertools.pairwise(line)]
