"""Exact arithmetic and comparisons for integer rows, which float64 rounds beyond 2⁵³."""

from typing import Any

import numpy as np

from statclaims.rules import rounding

MAX_EXACT_FLOAT = 2.0**53
MAX_TIE_WIDTH = 0.25  # between integers, so that no integer is tied with its neighbour


def is_integer(*arrays: np.ndarray) -> bool:
    return all(x.dtype.kind in "biu" for x in arrays)


def widen_dtype(x: np.ndarray) -> np.ndarray:
    """Return `x` as int64, uint64 or float64, whichever preserves its values."""
    dtype = np.uint64 if x.dtype == np.uint64 else np.int64 if is_integer(x) else np.float64
    return x.astype(dtype, copy=False)


def subtract_exactly(x: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Return `x - origin` as float64. For integers only the result is rounded."""
    rounded = x.astype(float) - origin
    if not is_integer(x, origin):
        return rounded
    wrapped = x.astype(np.uint64) - origin.astype(np.uint64)
    exact = np.where(x >= origin, wrapped.astype(float), -(-wrapped).astype(float))
    return np.where(abs(exact - rounded) < 2.0**63, exact, rounded)  # 2⁶⁴ or more has wrapped


def format_value(offset: Any, origin: Any) -> str:
    """Format `origin + offset`, with every digit if it is an integer of up to 64 bits."""
    if offset.is_integer() and origin.is_integer() and abs(float(offset)) <= 2**64:
        return str(int(origin) + int(offset))
    return f"{origin + offset:.10g}"


def get_tie_width(values: np.ndarray, *, integer_rows: bool, min_size: float = 0) -> np.ndarray:
    """Return the tie width at whole `values`. It spans integers only if the rows' dtype does."""
    width = rounding.tie_width(values.astype(float), min_size)
    is_exact = integer_rows | (abs(values.astype(float)) < MAX_EXACT_FLOAT)
    return np.where(is_exact, np.minimum(width, MAX_TIE_WIDTH), width)


class Thresholds:
    """The events X ≤ edge + width where `inclusive`, and X < edge − width elsewhere.

    Integer rows are compared as integers, and `width` does not apply between two integers.
    """

    def __init__(
        self, edges: np.ndarray, inclusive: np.ndarray, width: np.ndarray | float = 0.0
    ) -> None:
        self._inclusive = inclusive
        moved = np.where(inclusive, edges + width, edges - width).astype(float, copy=False)
        self.floats = np.where(inclusive, moved, np.nextafter(moved, -np.inf))
        self._edges = edges if is_integer(edges) else moved
        self._by_dtype: dict[np.dtype, tuple[np.ndarray, np.ndarray]] = {}

    def get_limits(self, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray | bool]:
        """Return each event's largest value in a `widen_dtype` dtype, and whether it has one."""
        if dtype.kind == "f":
            return self.floats, True
        if dtype not in self._by_dtype:
            edges, info = widen_dtype(self._edges), np.iinfo(dtype)
            if not is_integer(edges):
                edges = np.where(self._inclusive, np.floor(edges), np.ceil(edges))
            above = edges >= info.max + 1
            empty = np.where(self._inclusive, edges < info.min, edges <= info.min)
            limits = np.where(above | empty, 0, edges).astype(dtype) - ~self._inclusive
            self._by_dtype[dtype] = np.where(above, dtype.type(info.max), limits), ~empty
        return self._by_dtype[dtype]

    def count_rows(self, ordered: np.ndarray) -> np.ndarray:
        """Count each component's sorted rows in each of its events."""
        ordered = widen_dtype(ordered)
        limits, nonempty = self.get_limits(ordered.dtype)
        return count_at_most(ordered, limits) * nonempty


def count_at_most(ordered: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Count each component's sorted values that are at most each of its `limits`."""
    pairs = zip(ordered, limits, strict=True)
    return np.array([values.searchsorted(limit, "right") for values, limit in pairs])
