"""What counts as rounding.

Rows are taken at face value, as float64, and only float64's own rounding is forgiven. A larger miss
that rounding might still explain never holds and never refutes: it ends undecided.
"""

import numpy as np

EPS = float(np.finfo(float).eps)
ULPS = 256  # no resolution is finer than this many units in the last place; half of it is forgiven
TIE_ULPS = 16  # in a count, a row this near a threshold is taken to equal it
NARROW_ULPS = 4  # a few float32 or float16 operations may be off by this many of their own ulps
# What is left when float64 numbers up to some millions cancel. It only ever withholds a verdict.
CANCELLED = EPS**0.5
_NARROW_DTYPES = (np.float16, np.float32)


def narrow_float32(eps: float) -> np.dtype:
    """float32, for values that came in a narrower type with this relative spacing."""
    return np.dtype(np.float32, metadata={"eps": eps})


def epsilon(*dtypes: np.dtype) -> float:
    """The relative spacing of the narrowest of these types."""
    own = (float(np.finfo(dtype).eps) for dtype in dtypes if dtype.kind in "fc")
    return max([EPS, *own, *(dtype.metadata.get("eps", EPS) for dtype in dtypes if dtype.metadata)])


def rounded(target: np.ndarray, eps: float) -> np.ndarray:
    """`target` at the precision `eps`, with no limit on its exponent."""
    mantissa, exponent = np.frexp(target)
    return np.ldexp(np.round(mantissa * (2 / eps)) * (eps / 2), exponent)


def is_narrowed(value: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Whether `value` is what `target` becomes in some narrow type, and perhaps cast back."""
    narrowed = (rounded(target, epsilon(np.dtype(dtype))) for dtype in _NARROW_DTYPES)
    return (value != target) & np.any([value == form for form in narrowed], axis=0)


def tie_width(threshold: np.ndarray, least_size: float = 0) -> np.ndarray:
    size = np.where(np.isfinite(threshold), np.maximum(abs(threshold), least_size), 0)
    return TIE_ULPS * EPS * size


def doubtful_ulps(eps: float) -> float:
    """How many float64 ulps rounding might come to, in rows of the precision `eps`."""
    return max(NARROW_ULPS * eps / EPS, ULPS)


def doubtful_width(value: np.ndarray, eps: float) -> np.ndarray:
    """How far from `value` rounding might take a row. From 0, it may be all that is left."""
    finite = np.where(np.isfinite(value), abs(value), 0)
    return np.where(value == 0, cancelled(eps), doubtful_ulps(eps) * np.spacing(finite))


def cancelled(eps: float) -> float:
    return max(CANCELLED, NARROW_ULPS**2 * eps)
