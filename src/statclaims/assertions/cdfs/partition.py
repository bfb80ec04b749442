"""Splits a law's support into cells of small probability, and validates its CDF on the way.

It starts from the quartiles and then calls only `cdf`, about once per cell: SciPy inverts many CDFs
by root finding, which is slow and can fail in the tails. The edges depend on neither the rows nor
the clock.
"""

import math
from typing import NamedTuple

import numpy as np

from statclaims.assertions.cdfs.laws import Law
from statclaims.rules import rounding

CDF_TOLERANCE = 1e-6  # for the error of numerical integration
QUANTILE_TOLERANCE = 1e-3  # in probability; the quantiles are only starting points
MIN_NORMAL = float(np.finfo(float).smallest_normal)  # CDFs are inaccurate at subnormal points
MAX_POINT = 1e307
MAX_CELL_MASS = 1.5  # in units of 1 / cell_count; a heavier cell is split
MIN_TAIL_MASS = 0.01  # in the same units; a numerical CDF is unreliable farther out
MAX_PIECES = 16  # per split, until a cell is small enough for its density to be nearly constant
DOUBLING_ROUNDS = 12  # of the search for the tails; the steps then grow faster
LINEAR_ROUNDS = 4  # of splitting; a cell that is still heavy may span orders of magnitude
MAX_ROUNDS = 100
# The mass within h of an end of the support is at most this multiple of h·pdf. It is 1/a for xᵃ⁻¹.
MAX_SINGULARITY = 1e6


class Partition(NamedTuple):
    """Sorted edges, with P(X ≤ edge) and P(X < edge). Components are padded by repetition."""

    edges: np.ndarray
    at_most: np.ndarray
    below: np.ndarray

    @property
    def cell_masses(self) -> np.ndarray:
        """The mass strictly before the first edge, between each two, and after the last."""
        ones = np.ones((len(self.edges), 1))
        return np.maximum(np.hstack([self.below, ones]) - np.hstack([0 * ones, self.at_most]), 0)

    def select(self, keep: np.ndarray) -> Partition:
        counts = keep.sum(axis=1, keepdims=True)
        order = np.argsort(~keep, axis=1, kind="stable")
        order = np.take_along_axis(order, np.minimum(np.arange(counts.max()), counts - 1), 1)
        return Partition(*(np.take_along_axis(values, order, 1) for values in self))


def partition_law(law: Law, cell_count: int, max_mass: float) -> Partition:
    """Return about `cell_count` cells of equal mass, none above `max_mass`, or raise UsageError."""
    cells = _find_tails(law, _start_partition(law, cell_count), 1 / cell_count)
    if not law.is_discrete and hasattr(law.base, "pdf"):
        _validate_ends(law, cells)
    for round_index in range(MAX_ROUNDS):
        if (points := _split_cells(law, cells, cell_count, round_index)) is None:
            break
        cells = _add_points(law, cells, points)
    cells = _prune_edges(_resolve_jumps(law, cells, cell_count), cell_count)
    if (mass := cells.cell_masses.max()) > max_mass:
        raise law.make_error(f"has probability {mass:.3g} where its CDF cannot be evaluated")
    return cells


def _format_point(law: Law, points: np.ndarray, flags: np.ndarray) -> str:
    return f"{(law.origin + points)[flags][0]:.10g}"


def _add_points(law: Law, cells: Partition | None, points: np.ndarray) -> Partition:
    """Return the partition with these edges too, after validating the CDF at all of them."""
    at_most = law.evaluate("cdf", points)
    below = at_most - law.evaluate("pmf", points) if law.is_discrete else at_most
    for values in (at_most, below):
        if (invalid := ~(abs(values - 0.5) <= 0.5 + CDF_TOLERANCE)).any():
            point = _format_point(law, points, invalid)
            raise law.make_error(f"has a CDF of {values[invalid][0]:.7g} at {point}")
    added = Partition(points, at_most.clip(0, 1), below.clip(0, 1))
    columns = [np.hstack(pair) for pair in zip(cells, added, strict=True)] if cells else added
    order = columns[0].argsort(axis=1, kind="stable")
    edges, at_most, below = (np.take_along_axis(values, order, 1) for values in columns)
    decreases = (below[:, 1:] < at_most[:, :-1] - CDF_TOLERANCE) & (edges[:, 1:] > edges[:, :-1])
    if decreases.any():
        point = _format_point(law, edges[:, 1:], decreases)
        raise law.make_error(f"has a CDF that decreases before {point}")
    return Partition(edges, at_most, below)


def _start_partition(law: Law, cell_count: int) -> Partition:
    """Return edges at the quantiles that SciPy can compute, which must agree with the CDF."""
    levels, quantiles = law.get_quantiles(cell_count)
    known = np.isfinite(quantiles)
    fallback = np.where(known, quantiles, -np.inf).max(axis=1, keepdims=True)
    fallback = np.where(np.isfinite(fallback), fallback, np.clip(0, law.low, law.max_point))
    points = np.where(known, quantiles, fallback)
    if known.any():
        margin: np.ndarray | float = 1e-9 * np.ptp(points, axis=1, keepdims=True) + MIN_NORMAL
        margin = 0 if law.is_discrete else margin + rounding.tie_width(points)
        lower = law.evaluate("cdf", points - margin)
        upper = lower if law.is_discrete else law.evaluate("cdf", points + margin)
        lower = lower - law.evaluate("pmf", points) if law.is_discrete else lower
        miss = np.maximum(lower - levels, levels - upper)
        if (invalid := known & (miss > QUANTILE_TOLERANCE)).any():
            raise law.make_error(
                f"has its {levels[invalid][0]:g} quantile at {_format_point(law, points, invalid)}"
                f", but a CDF of {upper[invalid][0]:.4g} there"
            )
    if law.is_discrete:  # the last atom shows whether the pmf sums to 1
        points = np.hstack([points, np.where(np.isfinite(law.high), law.high, fallback)])
    return _add_points(law, None, _round_points(law, points))


def _round_points(law: Law, points: np.ndarray) -> np.ndarray:
    if law.is_lattice:
        return np.round(points)
    subnormal = (abs(points) < MIN_NORMAL) & (not law.is_discrete)
    return np.where(subnormal, np.sign(points) * MIN_NORMAL, points)


def _find_tails(law: Law, cells: Partition, tail_mass: float) -> Partition:
    """Step outwards until each tail is below `tail_mass` and has decreased twice since.

    A CDF whose limit is not 1 never passes that test, and is reported.
    """
    inner = cells.edges[:, :-1] if law.is_discrete else cells.edges
    points, direction = inner[:, [0, -1]], np.array([-1, 1])
    step = np.ptp(points, axis=1, keepdims=True) / 2
    step = np.where(step > 0, step, np.maximum(abs(points[:, :1]) * 2.0**-20, 1))
    step = np.ceil(step) if law.is_discrete else step
    ends = np.hstack([law.low, law.max_point]).clip(-MAX_POINT, MAX_POINT)
    previous, decrease_counts = np.ones(points.shape), np.zeros(points.shape, int)
    for round_index in range(MAX_ROUNDS):
        index = (cells.edges < points.T[..., None]).sum(axis=2).T.clip(0, cells.edges.shape[1] - 1)
        below, at_most = (np.take_along_axis(x, index, 1) for x in (cells.below, cells.at_most))
        tails = np.column_stack([below[:, 0], 1 - at_most[:, 1]])
        is_decreasing = (previous <= tail_mass) & (tails <= 0.9 * previous)
        decrease_counts = (decrease_counts + 1) * is_decreasing
        is_open = (previous > tail_mass) | ((tails > CDF_TOLERANCE) & (decrease_counts < 2))
        is_open &= ((tails > 0) | law.is_discrete) & (direction * points < direction * ends)
        if not is_open.any():
            break
        with np.errstate(over="ignore"):
            moved = (points + direction * step).clip(ends[:, :1], ends[:, 1:])
            step = step * 2.0 ** max(round_index - DOUBLING_ROUNDS, 1)
        points, previous = np.where(is_open, moved, points), np.where(is_open, tails, previous)
        cells = _add_points(law, cells, points)
    is_flat = (
        (tails > CDF_TOLERANCE) & (tails >= previous) & (direction * points >= direction * ends)
    )
    if (invalid := is_flat & np.isinf(np.hstack([law.low, law.high]))).any():
        raise law.make_error(f"has a CDF that stays {tails[invalid][0]:.3g} short of its limit")
    return cells


def _validate_ends(law: Law, cells: Partition) -> None:
    """SciPy reports 0 and 1 at the ends of the support, even if the pdf is not normalised."""
    ends, middle = np.hstack([law.low, law.high]), np.median(cells.edges, axis=1, keepdims=True)
    if not (reached := cells.edges[:, [0, -1]] == ends).any():
        return
    width = np.maximum(1e-12 * np.ptp(cells.edges, axis=1, keepdims=True), rounding.tie_width(ends))
    points = np.where(reached, ends + [1, -1] * width, middle)
    at_most = law.evaluate("cdf", points)
    miss = abs(at_most - [0, 1]) - CDF_TOLERANCE
    if (invalid := reached & (miss > 0)).any():
        invalid &= miss / MAX_SINGULARITY > width * law.evaluate("pdf", points)
        invalid &= (law.low < points) & (points < law.high)
    if invalid.any():
        point = _format_point(law, ends, invalid)
        raise law.make_error(f"has a CDF of {at_most[invalid][0]:.7g} next to its end, {point}")


def _is_indivisible(law: Law, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return high - low <= np.maximum(rounding.tie_width(high) / 4, law.is_lattice or MIN_NORMAL)


def _split_cells(
    law: Law, cells: Partition, cell_count: int, round_index: int
) -> np.ndarray | None:
    """Return the points that split the heavy cells, or None if no cell can be split."""
    low, high = cells.edges[:, :-1], cells.edges[:, 1:]
    masses = cells.cell_masses[:, 1:-1] * cell_count
    component, cell = np.nonzero((masses > MAX_CELL_MASS) & ~_is_indivisible(law, low, high))
    if not len(cell):
        return None
    low, high, masses = (values[component, cell] for values in (low, high, masses))
    pieces = np.where(masses > 2 * MAX_PIECES, np.minimum(masses / MAX_PIECES, MAX_PIECES), masses)
    if law.is_lattice:
        pieces = np.minimum(pieces, high - low)
    counts = np.round(pieces).astype(int) - 1
    fraction = (_index_within_groups(counts) + 1) / (counts + 1).repeat(counts)
    component, low, high = (values.repeat(counts) for values in (component, low, high))
    points = low + fraction * (high - low)
    if round_index >= LINEAR_ROUNDS and not law.is_lattice:
        is_wide = high - low > np.minimum(abs(low), abs(high))
        points = np.where(is_wide, _interpolate_logarithmically(low, high, fraction), points)
    sizes = np.bincount(component, minlength=len(cells.edges))
    padded = cells.edges[:, :1].repeat(sizes.max(), axis=1)
    padded[component, _index_within_groups(sizes)] = _round_points(law, points).clip(low, high)
    return padded


def _index_within_groups(sizes: np.ndarray) -> np.ndarray:
    return np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)


def _interpolate_logarithmically(
    low: np.ndarray, high: np.ndarray, fraction: np.ndarray
) -> np.ndarray:
    """Interpolate in sign(x)·log(|x| / MIN_NORMAL), and return 0 for a cell that contains it."""
    floor = math.log(MIN_NORMAL)
    start, stop = (np.log(np.maximum(abs(x), MIN_NORMAL)) for x in (low, high))
    logs = start + fraction * (stop - start)
    # Next to 0, try the smallest float first: the mass may all underflow.
    is_nearest = np.diff(fraction, prepend=1) <= 0
    magnitude = np.where(is_nearest & ((low == 0) | (high == 0)), floor, logs)
    points = np.where(magnitude == floor, MIN_NORMAL, np.exp(magnitude)) * np.sign(low + high)
    return np.where((low < 0) & (high > 0), 0, points)


def _resolve_jumps(law: Law, cells: Partition, cell_count: int) -> Partition:
    """Count the mass that lies within rounding of an edge as an atom at that edge."""
    edges = cells.edges
    cells = cells.select(np.diff(edges, axis=1, prepend=-np.inf) > 0)
    edges, masses = cells.edges, cells.cell_masses[:, 1:-1]
    indivisible = _is_indivisible(law, edges[:, :-1], edges[:, 1:])
    if law.is_discrete:
        if (invalid := indivisible & (masses > CDF_TOLERANCE) & law.is_lattice).any():
            point = _format_point(law, edges[:, 1:], invalid)
            raise law.make_error(f"has a pmf that disagrees with its CDF at {point}")
        return cells
    below, is_jump = cells.below.copy(), indivisible & (masses * cell_count > MAX_CELL_MASS)
    below[:, 1:][is_jump] = cells.at_most[:, :-1][is_jump]
    return cells._replace(below=below)


def _prune_edges(cells: Partition, cell_count: int) -> Partition:
    """Drop the edges that split off little mass, such as those of the search for the tails."""
    ones = np.ones((len(cells.edges), 1))
    is_last = cells.edges == cells.edges[:, -1:]
    before = np.hstack([0 * ones, cells.at_most[:, :-1]])
    after = np.where(is_last, 1, np.hstack([cells.below[:, 1:], ones]))
    bins = 2 * cell_count - 1e-9
    keep = np.floor(before * bins) != np.floor(after * bins)
    keep &= np.minimum(cells.at_most, 1 - cells.below) * cell_count > MIN_TAIL_MASS
    return cells.select(keep)
