"""What an assertion claims: its relation, its targets and its resolution, validated."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statclaims.errors import UsageError
from statclaims.simulation.labels import Labels, labels_of
from statclaims.simulation.narrow import as_numpy
from statclaims.simulation.values import ComplexShape, parts
from statclaims.simulation.views import Simulation

Target = ArrayLike | Simulation | None
RELATIONS = ("equals", "at_least", "at_most", "above", "below")
FORMULA_ROUNDING = 1e-12  # by which a computed probability or variance may stray out of its range
_ALLOWED = "Give one of equals=, above= or below=, or at_least= and/or at_most=."
_NOT_NUMBERS = (str, bytes, np.datetime64, np.timedelta64)  # although NumPy casts them to float


def _as_array(name: str, value: Any) -> np.ndarray:
    if _has_masked_entry(value):
        raise UsageError(f"{name}={value!r} has masked entries. Give a number for each of them.")
    return np.asarray(as_numpy(value))


def _has_masked_entry(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_masked_entry, value))
    return isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value)


def finite_numbers(name: str, value: Any) -> np.ndarray:
    try:
        given = _as_array(name, value)
        is_numeric = given.dtype.kind in "biuf" or (
            given.dtype.kind == "O" and not any(isinstance(x, _NOT_NUMBERS) for x in given.flat)
        )
        numbers = given.astype(float) if is_numeric else np.array(np.nan)
    except TypeError, ValueError, OverflowError:
        numbers = np.array(np.nan)
    if numbers.size == 0 or not np.isfinite(numbers).all():
        raise UsageError(f"{name}={value!r} must be a finite number, or an array of them.")
    return numbers


def _is_complex(value: Any) -> bool:
    try:
        return not _has_masked_entry(value) and np.iscomplexobj(as_numpy(value))
    except ValueError:  # it is ragged, which `finite_numbers` reports
        return False


def checked_resolution(resolution: Any, *, below: float = np.inf) -> np.ndarray | None:
    if resolution is None:
        return None
    value = finite_numbers("resolution", resolution)
    if not ((value > 0) & (value < below)).all():
        limit = f" and below {below:g}: it is in units of probability" if below < np.inf else ""
        raise UsageError(f"resolution={resolution!r} must be above 0{limit}.")
    return value


def checked_bounds(bounds: Any) -> list[np.ndarray] | None:
    if bounds is None:
        return None
    try:
        low, high = (finite_numbers("bounds", end) for end in bounds)
        ordered = bool((low < high).all())
    except TypeError, ValueError:
        ordered = False
    if not ordered:
        raise UsageError(f"bounds={bounds!r} must be a pair (low, high) with low below high.")
    return [low, high]


def per_component(name: str, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The two parts of a complex component get the same value."""
    if isinstance(shape, ComplexShape):
        return per_component(name, values, shape[:-1]).repeat(2)
    try:
        return np.broadcast_to(values, shape).ravel()
    except ValueError:
        raise UsageError(
            f"{name} has shape {values.shape}, which does not fit rows of shape {shape}. Give "
            "one number, or one for each component of a row."
        ) from None


@dataclass(frozen=True)
class Targets:
    """The claimed range of each component. An open end is None.

    As constraints, the lower ends come first and then the upper ends.
    """

    relation: str
    low: np.ndarray | None
    high: np.ndarray | None
    resolution: np.ndarray | None
    rival: Simulation | None = None  # if so, the range is that of the difference from it
    is_complex: bool = False  # if so, each end has its real and imaginary parts on a last axis
    labels: Labels = ()

    @classmethod
    def parse(cls, resolution: np.ndarray | None, *relations: Any) -> Targets:
        """From the values of an assertion's keywords, in the order of `RELATIONS`."""
        given = {
            n: value for n, value in zip(RELATIONS, relations, strict=False) if value is not None
        }
        if not given:
            raise UsageError(f"The assertion has no target. {_ALLOWED}")
        if len(given) > 1 and set(given) != {"at_least", "at_most"}:
            raise UsageError(f"The targets {'= and '.join(given)}= conflict. {_ALLOWED}")
        rival = next((value for value in given.values() if isinstance(value, Simulation)), None)
        if rival is not None and len(given) > 1:
            raise UsageError("A simulation must be the only target. Make two assertions.")
        if is_complex := rival is None and any(map(_is_complex, given.values())):
            given = {n: parts(_as_array(n, value)) for n, value in given.items()}
        ends = {n: finite_numbers(n, 0 if rival is not None else v) for n, v in given.items()}
        low = next((ends[n] for n in ("equals", "at_least", "above") if n in ends), None)
        high = next((ends[n] for n in ("equals", "at_most", "below") if n in ends), None)
        name = next(iter(given))
        relation = "within" if name.startswith("at_") else name
        return cls(relation, low, high, resolution, rival, is_complex, labels_of(*relations))

    def as_complex(self) -> Targets:
        """With an imaginary part of 0, where it has none."""
        if self.is_complex:
            return self
        low, high = (None if end is None else parts(end) for end in (self.low, self.high))
        return replace(self, low=low, high=high, is_complex=True)

    def fitted(self, shape: tuple[int, ...]) -> Targets:
        """With flat arrays, one entry for each component of rows of this `shape`."""
        low, high = (None if e is None else self._fitted(e, shape) for e in (self.low, self.high))
        if (resolution := self.resolution) is not None:
            resolution = per_component("resolution=", resolution, shape)
        if low is not None and high is not None and (low > high).any():
            raise UsageError(f"at_least={self.low} is above at_most={self.high}. Swap them.")
        return replace(self, low=low, high=high, resolution=resolution)

    def _fitted(self, end: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        if not isinstance(shape, ComplexShape):
            if self.is_complex and end[..., 1].any():
                raise UsageError(
                    "The target is complex, but the rows are real. If they can be complex, return "
                    "them all with .astype(complex)."
                )
            return per_component("The target", end[..., 0] if self.is_complex else end, shape)
        if not self.is_complex and self.rival is None:
            raise UsageError(
                "The rows are complex, and each part is tested on its own. Give a target for both, "
                "as in 0.5 + 0.5j, or test one part, as in .map(np.real)."
            )
        both = np.moveaxis(end, -1, 0) if self.is_complex else (end, end)
        return np.column_stack([per_component("The target", x, shape[:-1]) for x in both]).ravel()

    def within(self, least: float, most: float, what: str) -> Targets:
        """Refuse targets outside a range, but for a formula's rounding."""
        for end in self.ends:
            if (
                outside := (end < least - FORMULA_ROUNDING) | (end > most + FORMULA_ROUNDING)
            ).any():
                raise UsageError(
                    f"The target {end[outside].flat[0]:g} is not {what}: it must lie in "
                    f"[{least:g}, {most:g}]."
                )
        low, high = (None if e is None else np.clip(e, least, most) for e in (self.low, self.high))
        return replace(self, low=low, high=high)

    def numeric(self) -> Targets:
        if self.rival is not None:
            raise UsageError(
                f"The target {self.rival} must be a number here. Another simulation can be the "
                "target of a mean, a probability, a variance or a quantile."
            )
        return self

    @property
    def ends(self) -> list[np.ndarray]:
        return [end for end in (self.low, self.high) if end is not None]

    @property
    def sides(self) -> list[float]:
        return [side for side, end in [(1.0, self.low), (-1.0, self.high)] if end is not None]
