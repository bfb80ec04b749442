"""Whole numbers, counted value by value. Empty cells can hide in a CDF, but not in such a table.

Tables can only refute. Whatever puts a row in a cell is fixed in advance, so they are exact.
"""

from typing import Protocol

import numpy as np

from statclaims.assertions.cdfs.laws import Law
from statclaims.assertions.labelling import departure
from statclaims.assertions.statistic import Rows
from statclaims.rules import multinomial
from statclaims.rules.integers import MAX_EXACT_FLOAT, get_tie_width, is_integer
from statclaims.simulation.describing import describe

MOST_CELLS = 2**19  # in all; as many as `assert_frequencies` takes labels
CELLS_PER_VALUE = 64  # in a pilot; so that few values share a cell, even if it has missed most
# Values too many for a cell each are counted by their remainders, which show most regular gaps.
MODULUS = 2**7 * 3 * 5**2 * 7
PMF_ROUNDING = 1e-12  # added to the chance of "any other value", which comes of a subtraction
PMF_TOLERANCE = 1e-3  # relative; SciPy loses a pmf's digits at very large parameters


class Tables(Protocol):
    components: np.ndarray  # the one that each table refutes
    scope: str  # what they leave out, in words

    def count(self, rows: Rows) -> np.ndarray: ...

    def log_e(self, counts: np.ndarray) -> np.ndarray: ...

    def departure(
        self, counts: np.ndarray, component: int, name: str, first: list[Rows]
    ) -> str: ...


def are_whole(x: np.ndarray) -> np.ndarray:
    """By component."""
    return (x == np.round(x)).all(axis=1) if x.dtype.kind == "f" else np.ones(len(x), bool)


def _integers(x: np.ndarray) -> np.ndarray:
    if x.dtype.kind == "f":
        x = np.round(x.astype(float)).clip(-(2.0**63), np.nextafter(2.0**64, 0))
        x = np.where(x < 2.0**63, x, x - 2.0**64)  # wraps as uint64 does
    return x.astype(np.int64, copy=False)


def _modulus(most: int) -> int:
    """The largest divisor of `MODULUS` that is at most so many cells."""
    return next(MODULUS // k for k in range(-(-MODULUS // most), MODULUS + 1) if not MODULUS % k)


def _tabulate(cells: np.ndarray, size: int) -> np.ndarray:
    return np.array([np.bincount(row, minlength=size) for row in cells])


class AgainstLaw:
    """For each component, a cell for each value from `first` on, and a last one for any other."""

    def __init__(self, law: Law, edges: np.ndarray) -> None:
        low, high, most = law.low, law.high, MOST_CELLS // len(edges)
        self.components, self.scope = np.arange(len(edges)), ""
        self.wraps = False
        if not (high - low < most).all():
            self.wraps = law.is_uniform
            ends = edges[: len(low), :1], edges[: len(low), -1:]
            low, high = (low, high) if self.wraps else ends
        low = np.ceil(low)
        self.first, span = _integers(law.origin) + _integers(low), np.floor(high) - low + 1
        self._origins = np.broadcast_to(law.origin, (len(edges), 1))[:, 0]
        self._offsets = np.broadcast_to(low, (len(edges), 1))[:, 0]
        self.is_accurate = True
        if self.wraps:
            self.size = _modulus(most)
            chances = np.ceil((span - np.arange(self.size)) / self.size) / span
            self.scope = f"Single values were counted modulo {self.size:,}."
        else:
            self.size = int(min(span.max(), most))
            values = low + np.arange(self.size)
            chances = law.evaluate("pmf", values)
            if law.is_lattice:
                points = np.minimum(np.hstack([low - 1, values[:, -1:]]), law.max_point)
                mass = np.diff(law.evaluate("cdf", points))[:, 0]
                error = abs(chances.sum(axis=1) - mass)
                is_exact = abs(values[:, [0, -1]]).max() < MAX_EXACT_FLOAT
                self.is_accurate = bool(is_exact and (error <= PMF_TOLERANCE * mass).all())
            if span.max() > most:
                self.scope = f"Only the first {most:,} values were counted one by one."
        other = np.maximum(1 - chances.sum(axis=1, keepdims=True), 0) + PMF_ROUNDING
        chances = np.maximum(np.hstack([chances, other]), 1e-250)
        self.chances = np.broadcast_to(chances, (len(edges), self.size + 1))

    def count(self, rows: Rows) -> np.ndarray:
        x = rows[0]
        cells = _integers(x) - self.first
        if self.wraps:
            return _tabulate(cells % self.size, self.size + 1)
        other = (cells < 0) | (cells > self.size)
        if x.dtype.kind == "f":  # a law may have rare atoms between the whole numbers
            other |= ~(abs(x - np.round(x)) <= get_tie_width(x, integer_rows=False, min_size=1))
        cells[other] = self.size
        return _tabulate(cells, self.size + 1)

    def log_e(self, counts: np.ndarray) -> np.ndarray:
        return multinomial.against_chances(counts, self.chances)

    def departure(self, counts: np.ndarray, component: int, name: str, first: list[Rows]) -> str:
        start = int(self._origins[component]) + int(self._offsets[component])

        def event(cell: int) -> str:
            if cell == self.size:
                return f"P({name} is none of {start} to {start + cell - 1})"
            return f"P({name} = {start + cell}{f' modulo {self.size}' * self.wraps})"

        return departure(counts[component], self.chances[component], event)


class AgainstSample:
    """A table for each whole component and, for a joint law, one for all of them together.

    Values share cells by a hash, so no pilot has to have seen them.
    """

    scope = ""

    def __init__(self, pilot: Rows, *, joint: bool) -> None:
        self.whole = np.flatnonzero(are_whole(pilot[0]) & are_whole(pilot[1]))
        x = _integers(pilot[1][self.whole])
        distinct = 1 + np.count_nonzero(np.diff(np.sort(x, axis=1)), axis=1)
        self.singles = self.whole[distinct > 2]  # a CDF says all that there is of two values
        self.components, self.multipliers = self.singles, None
        if joint and len(self.whole) > 1:
            self.multipliers = np.random.default_rng(0).integers(2**62, size=len(x)) * 2 + 1
            self.components = np.append(self.singles, self.whole[0])
            distinct = np.append(distinct, len(np.unique(self.multipliers @ x)))
        wanted = CELLS_PER_VALUE * distinct.max(initial=1)
        room = max(MOST_CELLS // max(len(self.components), 1), 2)
        self.size = _modulus(min(int(wanted), room))

    def __bool__(self) -> bool:
        return len(self.components) > 0

    def _cells(self, x: np.ndarray) -> np.ndarray:
        cells = _integers(x[self.singles])
        if self.multipliers is not None:
            cells = np.vstack([cells, (self.multipliers @ _integers(x[self.whole])) >> 32])
        return cells % self.size

    def count(self, rows: Rows) -> np.ndarray:
        return np.array([_tabulate(self._cells(x), self.size) for x in rows])

    def log_e(self, counts: np.ndarray) -> np.ndarray:
        return multinomial.against_each_other(*counts)

    def departure(self, counts: np.ndarray, component: int, name: str, first: list[Rows]) -> str:
        table = int(np.where(self.components == component, self.log_e(counts), -np.inf).argmax())
        ours, theirs = counts[:, table]
        cell = multinomial.farthest_apart(ours, theirs)
        x = np.hstack([part for rows in first for part in rows])
        row = x[:, (self._cells(x)[table] == cell).argmax()].tolist()
        if table < len(self.singles):
            event = (
                f"{name} = {row[component]:{'d' if is_integer(x) else '.0f'}} modulo {self.size:,}"
            )
        else:
            event = f"X = {describe(tuple(row))}, or another row with its hash"
        return (
            f"It departs at P({event}), which came up in {ours[cell]:,} of {ours.sum():,} rows "
            f"against the reference's {theirs[cell]:,}."
        )
