"""The estimates in a DataFrame, with their truth and intervals: what measures and plots read."""

from numbers import Real
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statclaims.errors import UsageError
from statclaims.studies.frames import convert_to_floats, read_numbers
from statclaims.studies.groups import get_method_column, group


class Estimates(NamedTuple):
    """One entry for each usable row of the frame. It is NaN if the row's method never gives one."""

    rows: Any  # their positions in the frame, or a slice if it is all of them
    estimate: np.ndarray
    truth: np.ndarray
    se: np.ndarray | None
    interval: tuple[np.ndarray, np.ndarray] | None
    p_value: np.ndarray | None


def read_estimates(
    frame: pd.DataFrame,
    *,
    truth: Any,
    estimate: Any,
    se: Any,
    interval: Any,
    df: Any,
    level: float,
    p_value: Any = None,
) -> Estimates:
    """`frame` and `truth` come from `validate_frame`.

    A row is unusable if it lacks a value that its method gives elsewhere.
    """
    if not (isinstance(level, Real) and 0 < level < 1):
        raise UsageError(f"level={level!r} must lie between 0 and 1, as 0.95 does.")
    if df is not None and (se is None or interval is not None):
        raise UsageError("df= makes t intervals from se=, so it needs se= and no interval=.")
    reader = _Reader(frame)
    if p_value is not None and estimate is se is interval is None:
        t = target = np.full(len(frame), np.nan)
    else:
        t, target = reader.read("estimate", estimate, finite=True), _truth(frame, truth)
        reader.usable &= np.isfinite(target)
    p = s = limits = None
    if p_value is not None:
        p = reader.read("p_value", p_value)
        if ((p < 0) | (p > 1)).any():
            raise UsageError(f"p_value={p_value!r} has values outside 0 to 1.")
    if se is not None:
        s = reader.read("se", se, finite=True)
        if (s < 0).any():
            raise UsageError(f"se={se!r} has negative values, so it holds no standard errors.")
    if interval is not None:
        if not isinstance(interval, list | tuple) or len(interval) != 2:
            raise UsageError(f"interval={interval!r} must name two columns: (lower, upper).")
        limits = [reader.read("interval", name) for name in interval]
        if (limits[0] > limits[1]).any():
            raise UsageError(f"interval={interval!r} has a lower limit above its upper one.")
    elif s is not None:
        with np.errstate(invalid="ignore"):
            half_width = s * (normal_quantile(level) if df is None else _t(reader, df, level))
            limits = [t - half_width, t + half_width]
    usable = reader.usable & ~(np.isnan(t) if p is None else np.isnan(t) & np.isnan(p))
    rows = slice(None) if usable.all() else np.flatnonzero(usable)
    return Estimates(
        rows,
        t[rows],
        np.broadcast_to(target, usable.shape)[rows],
        None if s is None else s[rows],
        None if limits is None else (limits[0][rows], limits[1][rows]),
        None if p is None else p[rows],
    )


class _Reader:
    """Reads columns, and notes which rows have had all that they should."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame, self.usable = frame, np.ones(len(frame), bool)

    def read(self, argument: str, name: Any, *, finite: bool = False) -> np.ndarray:
        values = read_numbers(self.frame, argument, name)
        sound = np.isfinite(values) if finite else ~np.isnan(values)
        if sound.any() and not sound.all() and (method := get_method_column(self.frame)):
            methods = group(self.frame, [method])[0]
            sound |= (np.bincount(methods, ~np.isnan(values)) == 0)[methods]
        self.usable &= sound
        return values


def normal_quantile(level: float) -> float:
    """The z for which ±z holds a standard normal with probability `level`."""
    return NormalDist().inv_cdf((1 + level) / 2)


def _t(reader: _Reader, df: Any, level: float) -> np.ndarray:
    """The same for Student's t, in each row."""
    from scipy.special import stdtrit

    degrees = np.array([df], float) if isinstance(df, Real) else reader.read("df", df)
    if (degrees <= 0).any() or np.isnan(degrees).all():
        raise UsageError(f"df={df!r} must be a positive number, or name a column of them.")
    places, distinct = pd.factorize(degrees, use_na_sentinel=False)
    quantiles = stdtrit(distinct, (1 + level) / 2)
    return np.where(distinct == np.inf, normal_quantile(level), quantiles)[places]


def _truth(frame: pd.DataFrame, truth: Any) -> np.ndarray:
    if isinstance(truth, str):
        return read_numbers(frame, "truth", truth)
    try:
        shape = np.shape(truth)
        values = convert_to_floats(pd.Series(truth if shape else [truth]), "truth=").reshape(shape)
    except UsageError, TypeError, ValueError:
        values = np.array(np.nan)
    if values.shape not in ((), (len(frame),)) or not np.isfinite(values).any():
        raise UsageError(
            f"truth= must be a finite number, a column's name, or {len(frame):,} numbers: one for "
            "each row."
        )
    return values
