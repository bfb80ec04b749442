"""One interface to SciPy's univariate distributions.

Arrays have the shape (components, count), with one component if the parameters are scalars. Points
are offsets from `origin`, so that a discrete law far from 0 keeps its integers exact.
"""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from statclaims.assertions.cdfs.references import has_atoms, name_of
from statclaims.errors import UsageError
from statclaims.rules.integers import subtract_exactly, widen_dtype

QUARTILES = np.array([0.25, 0.5, 0.75])
MAX_SUMMED_VALUES = 2**22  # of a pmf that has no closed-form CDF, over all components
UNALLOCATABLE_COUNT = 2.0**61  # NumPy refuses an array of this length without allocating
_SCIPY_ERRORS = (ArithmeticError, IndexError, MemoryError, RuntimeError, TypeError, ValueError)


class Law:
    """A continuous distribution whose parameters broadcast to rows of `shape`."""

    is_discrete = is_lattice = is_uniform = is_circular = False

    def __init__(self, reference: Any, shape: tuple[int, ...]) -> None:
        self.reference = self.base = reference
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                loc = self._standardise()
                ends = [np.asarray(end, float) for end in self.base.support()]
                # `support` may ignore the shape of parameters that do not move its ends.
                probe = self.base.cdf(np.array([-np.inf]))  # some CDFs fail on a 0-d array
            own_shape = np.broadcast(loc, *ends, probe).shape
            self.shape = shape if math.prod(own_shape) > 1 else ()
            full_shape = (1, *self.shape) if self.shape else own_shape
            if math.prod(own_shape) > 1 and not shape:
                raise ValueError(f"its parameters have shape {own_shape}")
            self.origin, self.low, self.high = (
                np.broadcast_to(x, full_shape).reshape(-1, 1) for x in (loc, *ends)
            )
        except _SCIPY_ERRORS as error:
            raise UsageError(
                f"The reference does not fit rows of shape {shape} ({error}). Freeze it with its "
                "parameters, as in stats.t(df=5): scalars, or one for each component."
            ) from None
        if not ((self.low <= self.high) & np.isfinite(self.origin)).all():
            raise self.make_error("has NaN as its support")
        self.max_point = self.high  # the largest at which the CDF can be evaluated

    def _standardise(self) -> np.ndarray:
        """Set `base` to the law of the offsets, and return the origin."""
        if _get_family(self.reference) == "vonmises":
            from scipy import stats

            # Its CDF counts whole turns, so it is a CDF only within one period.
            self.is_circular = True
            self.base = stats.vonmises_line(*self.reference.args, **self.reference.kwds)
        return np.array(0)

    def make_error(self, fault: str) -> UsageError:
        return UsageError(
            f"The reference {name_of(self.reference)} {fault}, so no verdict is possible. Check "
            "its parameters, and that its pdf or pmf is normalised. If SciPy cannot compute this "
            "law, pass a simulation as the reference."
        )

    def _call(self, method: Callable[[np.ndarray], Any], x: np.ndarray) -> np.ndarray:
        """Call a SciPy method without its warnings: the caller validates the values."""
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            if not self.shape:
                return np.asarray(method(x.ravel()), float).reshape(x.shape)
            values = method(x.T.reshape(-1, *self.shape))
        return np.asarray(values, float).reshape(x.shape[::-1]).T

    def evaluate(self, name: str, x: np.ndarray) -> np.ndarray:
        """Return the `cdf`, `pdf`, `pmf` or `logpmf` at `x`."""
        try:
            return self._call(getattr(self.base, name), x)
        except _SCIPY_ERRORS as error:
            raise self.make_error(f"raised {error!r} in {name}()") from error

    def get_quantiles(self, cell_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a few levels and their quantiles, with NaN where SciPy fails."""
        levels = np.tile(QUARTILES, (len(self.low), 1))
        with suppress(AttributeError, *_SCIPY_ERRORS):
            return levels, self._call(getattr(self.base, "icdf", None) or self.base.ppf, levels)
        return levels, np.full_like(levels, np.nan)


class LatticeLaw(Law):
    """A discrete distribution on the origin plus integers."""

    is_discrete = is_lattice = True

    def __init__(self, reference: Any, shape: tuple[int, ...]) -> None:
        super().__init__(reference, shape)
        self._sums: np.ndarray | None = None
        if np.isfinite(self.low).all() and np.isinf(self.high).all() and self._has_summed_cdf():
            self._sums = np.zeros((len(self.low), 1))
            self.max_point = self.low + MAX_SUMMED_VALUES // len(self.low) - 1

    def _standardise(self) -> np.ndarray:
        if not (family := _get_family(self.reference)):
            return np.array(0)
        parameters, loc = _split_parameters(self.reference)
        if family == "randint":  # SciPy subtracts the limits in their own dtype, which overflows
            low, high = (np.asarray(parameters[name]) for name in ("low", "high"))
            if low.dtype.kind in "iu" and high.dtype.kind in "iuO":
                # SciPy has no dtype for a span of 2⁶⁴. As a float, 2⁶⁴ − 1 is the same number.
                span = np.minimum(high.astype(object) - low.astype(object), 2**64 - 1, dtype=object)
                loc = low.astype(object) + loc.astype(object)
                span, loc = (np.array(np.asarray(x).tolist()) for x in (span, loc))
                parameters = {"low": 0, "high": span}
            self.is_uniform = True
        self.base = self.reference.dist(**parameters)
        return widen_dtype(loc)

    def _has_summed_cdf(self) -> bool:
        """Return whether `cdf(k)` builds an array of k terms, as SciPy's generic CDF does."""
        try:
            self._call(self.base.cdf, self.low + UNALLOCATABLE_COUNT)
        except _SCIPY_ERRORS:
            return True
        return False

    def evaluate(self, name: str, x: np.ndarray) -> np.ndarray:
        if name != "cdf" or self._sums is None:
            return super().evaluate(name, x)
        term_counts = np.maximum(x - self.low + 1, 0).astype(int)
        if (missing := np.arange(self._sums.shape[1] - 1, term_counts.max())).size:
            terms = super().evaluate("pmf", self.low + missing)
            self._sums = np.hstack([self._sums, self._sums[:, -1:] + terms.cumsum(axis=1)])
        return np.take_along_axis(self._sums, term_counts, axis=1)

    def get_quantiles(self, cell_count: int) -> tuple[np.ndarray, np.ndarray]:
        if self._sums is None:
            return super().get_quantiles(cell_count)
        missing = np.full(self.low.shape, np.nan)  # inverting a summed CDF has no memory bound
        return missing, missing


class TabulatedLaw(Law):
    """`rv_discrete(values=...)`, whose atoms may be any numbers."""

    is_discrete = True

    def __init__(self, reference: Any, shape: tuple[int, ...]) -> None:
        table = getattr(reference, "dist", reference)
        atoms = widen_dtype(np.asarray(table.xk))
        self._first_atom = atoms[:1] if atoms.dtype.kind in "iu" else np.zeros(1, int)
        self._atoms = subtract_exactly(atoms, self._first_atom)
        self._masses = table.pk / math.fsum(table.pk)
        self._sums = np.append(0, self._masses.cumsum())
        super().__init__(reference, shape)
        self.low, self.high = (np.full(self.low.shape, end) for end in self._atoms[[0, -1]])
        self.max_point = self.high

    def _standardise(self) -> np.ndarray:
        loc = _split_parameters(self.reference)[1] if hasattr(self.reference, "dist") else 0
        return np.array(np.asarray(np.asarray(loc, object) + self._first_atom.item()).tolist())

    def evaluate(self, name: str, x: np.ndarray) -> np.ndarray:
        stop = self._atoms.searchsorted(x, "right")
        if name == "cdf":
            return self._sums[stop]
        masses = np.where(self._atoms[stop - 1] == x, self._masses[stop - 1], 0)
        with np.errstate(divide="ignore"):
            return np.log(masses) if name == "logpmf" else masses

    def get_quantiles(self, cell_count: int) -> tuple[np.ndarray, np.ndarray]:
        levels = np.tile(np.arange(1, cell_count) / cell_count, (len(self.low), 1))
        return levels, self._atoms[self._sums.searchsorted(levels) - 1]


def _get_family(reference: Any) -> str | None:
    return getattr(getattr(reference, "dist", None), "name", None)


def _split_parameters(frozen: Any) -> tuple[dict[str, Any], np.ndarray]:
    """Return a frozen discrete distribution's shape parameters by name, and its `loc`."""
    names = [*(frozen.dist.shapes or "").replace(",", " ").split(), "loc"]
    parameters = dict(zip(names, frozen.args, strict=False)) | frozen.kwds
    return parameters, np.asarray(parameters.pop("loc", 0))


def adapt_law(reference: Any, shape: tuple[int, ...]) -> Law:
    if hasattr(getattr(reference, "dist", reference), "xk"):
        return TabulatedLaw(reference, shape)
    return (LatticeLaw if has_atoms(reference) else Law)(reference, shape)
