"""What rows must be for an assertion to read them, and when two rows count as equal."""

from contextlib import suppress

import numpy as np

from statclaims.errors import SimulatorError, UsageError
from statclaims.rules import rounding
from statclaims.simulation.narrow import keeping_precision
from statclaims.simulation.outputs import Outputs

RAREST_CONDITION = 5_000  # a `where` that keeps less would take longer than anyone waits
CONDITION_ROWS = 40 * RAREST_CONDITION  # enough to judge the share that it keeps
# A sum's last bits depend on its place in a batch, and on the threads that worked it out.
ORDER_OF_SUMS_ULPS = 512
WIDEST_ROUNDING = 1e-2  # of the rows' size; that many ulps of float16 would be half of it


class ComplexShape(tuple[int, ...]):
    """The shape of complex rows. Its last axis has the real part and the imaginary part."""


def one_output(rows: Outputs, who: object) -> np.ndarray:
    if isinstance(rows, dict):
        raise UsageError(
            f"{who} has the outputs {list(rows)}. Pick one, as in sim[{next(iter(rows))!r}]."
        )
    return rows


def as_numbers(outputs: Outputs, who: object) -> np.ndarray:
    rows = one_output(outputs, who)
    if rows.dtype.kind == "O":
        if all(type(value) is int for value in rows.flat):
            for dtype in (np.int64, np.uint64):
                with suppress(OverflowError):
                    return rows.astype(dtype)
        is_complex = any(isinstance(value, complex | np.complexfloating) for value in rows.flat)
        with suppress(TypeError, ValueError):
            return rows.astype(complex if is_complex else float)
    if rows.dtype.kind not in "biufc" or rows.size == 0:
        raise SimulatorError(
            f"{who} returned rows such as {rows[:1].tolist()[0]!r}, but this assertion needs "
            "numbers or booleans. Convert them in the simulator, or test labels with "
            "assert_frequencies."
        )
    return rows


def parts(z: np.ndarray) -> np.ndarray:
    """Real and imaginary parts, on a new last axis. One that is only the other's rounding is 0."""
    both = keeping_precision(np.stack([z.real, z.imag], axis=-1), [z.real])
    if z.dtype.kind == "c":
        both[abs(both) / (rounding.ULPS / 2 * rounding.EPS) < abs(both[..., ::-1])] = 0
    return both


def as_events(outputs: Outputs, who: object) -> np.ndarray:
    rows = as_numbers(outputs, who)
    if rows.dtype == bool:
        return rows
    other = (rows != 0) & (rows != 1)
    if other.any():
        raise SimulatorError(
            f"{who} returned {rows[other][0].item()!r}, but an event needs rows that are True or "
            "False (1 or 0). Return a comparison, such as x > 0, or use assert_mean."
        )
    return rows == 1


def check_kept_share(who: object, *, kept: int, drawn: int) -> None:
    if drawn >= CONDITION_ROWS and kept * RAREST_CONDITION < drawn:
        raise SimulatorError(
            f"{who} kept {kept:,} of {drawn:,} rows, fewer than 1 in {RAREST_CONDITION:,}. Widen "
            "the condition, or draw from the conditional law directly."
        )


def relative_rounding(dtype: np.dtype) -> float:
    """By what share of their size two workings of one number may differ."""
    if dtype.kind not in "fc":
        return 0.0
    return min(ORDER_OF_SUMS_ULPS * rounding.epsilon(dtype), WIDEST_ROUNDING)


def largest_finite(rows: np.ndarray, axis: int | None = None) -> np.ndarray:
    return np.max(abs(rows), axis=axis, where=np.isfinite(rows), initial=0).astype(float)


def differ(a: np.ndarray, b: np.ndarray, *, share: float = 0, floor: float = 0) -> bool:
    """Whether any row differs by more than rounding, a `share` of the rows' size and `floor`."""
    if a.shape != b.shape:
        return True
    if not {a.dtype.kind, b.dtype.kind} <= set("biufc"):
        return repr(a.tolist()) != repr(b.tolist())
    unequal = (a != b) & ((a == a) | (b == b))
    if a.dtype.kind in "fc" and unequal.any():
        with np.errstate(all="ignore"):
            tolerance = (relative_rounding(a.dtype) + share) * largest_finite(a, 0) + floor
            unequal &= ~(abs(a - b) <= tolerance)
    return bool(unequal.any())
