"""A NumPy ufunc applied to each row on its own, with nothing wrapped, truncated or hidden.

Operands have the replication on axis 0, where a constant has length 1, or are Python scalars.
"""

from typing import Any

import numpy as np

from statclaims.errors import SimulatorError, UsageError
from statclaims.rules import rounding
from statclaims.simulation.values import as_events

LOGICAL = {
    np.bitwise_and: np.logical_and,
    np.bitwise_or: np.logical_or,
    np.bitwise_xor: np.logical_xor,
    np.invert: np.logical_not,
}
_COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}
# These round nothing, so floats keep their type, and abs(x) <= 0.1 means what it does in NumPy.
_UNROUNDED = {np.absolute, np.negative, np.positive}
# These take whole numbers to whole numbers, and so are exact for them.
_WHOLE = _UNROUNDED | {
    *(np.add, np.subtract, np.multiply, np.square, np.power, np.matmul, np.vecdot),
    *(np.floor_divide, np.remainder, np.fmod, np.maximum, np.minimum),
    *(np.left_shift, np.right_shift, np.gcd, np.lcm),
}
_SAFE = 2.0**62  # a result that is smaller in floating point surely fits 64 bits


def rowwise(ufunc: np.ufunc, operands: list[Any], who: object) -> np.ndarray:
    operands = [_plain(x) for x in operands]
    try:
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            if ufunc in LOGICAL:
                return _call(LOGICAL[ufunc], [as_events(x, f"A part of {who}") for x in operands])
            if ufunc in _COMPARISONS or ufunc in LOGICAL.values():
                _refuse_nan(operands, who)
                return _call(ufunc, operands)
            if ufunc in _WHOLE and all(map(_is_whole, operands)):
                return _exactly(ufunc, operands, who)
            rows = _call(ufunc, operands if ufunc in _UNROUNDED else list(map(_wide, operands)))
            return _as_precise_as(operands, rows)
    except (TypeError, ValueError, ArithmeticError) as error:
        kinds = (f"{x.dtype} of shape {x.shape[1:]}" if np.ndim(x) else repr(x) for x in operands)
        raise UsageError(
            f"{who}: {ufunc.__name__} does not apply to {' and '.join(kinds)}. It works within "
            "each row, whose shapes must broadcast. For anything else, use .map."
        ) from error


def _plain(x: Any) -> Any:
    return np.array(x.tolist()) if isinstance(x, np.ndarray) and x.dtype == object else x


def _wide(x: Any) -> Any:
    """At face value, in double precision."""
    if not isinstance(x, np.ndarray) or x.dtype.kind not in "biufcO":
        return x
    return x.astype(float if x.dtype == object else np.result_type(x, float), copy=False)


def _as_precise_as(operands: list[Any], rows: np.ndarray) -> np.ndarray:
    """Marked with the operands' precision, since their rounding is still in it."""
    eps = rounding.epsilon(*(x.dtype for x in operands if isinstance(x, np.ndarray)))
    if rows.dtype.kind != "f" or eps == rounding.epsilon(rows.dtype):
        return rows
    return rows.view(np.dtype(rows.dtype.type, metadata={"eps": eps}))


def _is_whole(x: Any) -> bool:
    if isinstance(x, np.ndarray) and x.dtype == object:
        return all(isinstance(item, int) for item in x.flat)
    return x.dtype.kind in "biu" if isinstance(x, np.ndarray) else isinstance(x, int)


def _refuse_nan(operands: list[Any], who: object) -> None:
    if any(np.any(x != x) for x in operands):
        raise SimulatorError(
            f"{who} met NaN, which is neither true nor false, nor above or below anything. Mend "
            "the simulator, or leave such rows out with .where(np.isfinite(...))."
        )


def _exactly(ufunc: np.ufunc, operands: list[Any], who: object) -> np.ndarray:
    """As 64-bit integers, or as floats if some result is a fraction or a division by zero."""
    floats = [np.asarray(x, float) for x in operands]
    rough = _ROUGHLY.get(ufunc, lambda *xs: _call(ufunc, list(xs)))(*floats)
    divides = ufunc in (np.floor_divide, np.remainder, np.fmod)
    if (divides and not floats[1].all()) or (ufunc is np.power and (floats[1] < 0).any()):
        return rough
    largest = [abs(x).max(initial=0) for x in (rough, *floats)]
    if max(largest) < _SAFE:
        return _call(ufunc, [np.asarray(x).astype(np.int64, copy=False) for x in operands])
    if largest[0] <= 4 * _SAFE or ufunc not in (np.power, np.left_shift):  # Python would hang
        exact = _call(ufunc, [np.asarray(x).astype(object) for x in operands])
        if exact.min() >= -(2**63) and exact.max() < 2**63:
            return exact.astype(np.int64)
    raise SimulatorError(
        f"{who} overflows 64-bit integers. Make an operand a float, as in 1.0 * sim or 2.0**sim."
    )


# About as large as the results of the ufuncs that take no floats, or larger.
_ROUGHLY: dict[np.ufunc, Any] = {
    np.left_shift: lambda x, bits: _call(np.multiply, [x, 2**bits]),
    np.right_shift: lambda x, bits: x,
    np.gcd: lambda x, y: x,
    np.lcm: lambda x, y: _call(np.multiply, [x, y]),
}


def _call(ufunc: np.ufunc, operands: list[Any]) -> np.ndarray:
    """Broadcast within rows, so that no axis of a row or a constant meets the replications'."""
    if ufunc is np.matmul:
        return _matmul(*operands)
    inputs = (ufunc.signature or "").partition("->")[0].split("),(")
    cores = [part.count(",") + 1 for part in inputs] if ufunc.signature else [0] * len(operands)
    return ufunc(*_aligned(operands, cores))


def _aligned(operands: list[Any], cores: list[int]) -> list[Any]:
    """With as many axes each, apart from the last `cores`, which the ufunc reduces."""
    loops = [np.ndim(x) - core for x, core in zip(operands, cores, strict=True)]
    if any(core and loop < 1 for core, loop in zip(cores, loops, strict=True)):
        raise ValueError("it would reduce over the replications")
    return [
        x.reshape(len(x), *[1] * (max(loops) - loop), *x.shape[1:]) if loop else x
        for x, loop in zip(operands, loops, strict=True)
    ]


def _matmul(a: Any, b: Any) -> np.ndarray:
    left, right = np.ndim(a) == 2, np.ndim(b) == 2  # whether their rows are vectors
    product = np.matmul(
        *_aligned([a[:, None] if left else a, b[..., None] if right else b], [2, 2])
    )
    return product.squeeze((-2,) * left + (-1,) * right)
