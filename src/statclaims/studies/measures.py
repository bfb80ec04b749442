"""Performance measures with Monte Carlo standard errors (Morris, White and Crowther, 2019)."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from statclaims.errors import UsageError
from statclaims.studies.estimates import Estimates, read_estimates
from statclaims.studies.frames import list_value_columns, validate_frame
from statclaims.studies.groups import (
    check_unmixed,
    column,
    get_method_column,
    group,
    group_columns,
    is_unique_within,
    own_column,
)
from statclaims.studies.results import RESULT_COLUMNS

Measure = tuple[np.ndarray, np.ndarray]  # each group's value and Monte Carlo standard error


def performance(
    frame: pd.DataFrame,
    *,
    truth: Any = None,
    estimate: str | None = None,
    se: str | None = None,
    by: str | Sequence[str] | None = None,
    interval: tuple[str, str] | None = None,
    df: float | str | None = None,
    p_value: str | None = None,
    level: float = 0.95,
    reference: Hashable | Mapping[str, Any] | None = None,
    rep: str = "rep",
) -> pd.DataFrame:
    """Summarise estimates by their performance measures, each with its Monte Carlo error.

    An `estimate` and its `truth` give `bias`, `relative_bias`, `empirical_se` and `mse`. With
    `se`, it adds `model_se` and `model_se_error` (in percent); with `se` or `interval`,
    `coverage`, `debiased_coverage`, `power` (against 0) and `width`; with `reference`,
    `relative_precision` (in percent). A measure that is undefined, such as a relative bias at a
    truth of 0, is NaN.

    Parameters
    ----------
    frame : pandas.DataFrame
        One row for each estimate, from `study` or anywhere else. Blank rows are ignored.
    truth : number, column name, or one number for each row
        Where it varies within a group, the spread measured is that of estimate − truth.
    estimate, se : column names
    by : column name or list of them, optional
        The groups, in order of appearance: by default a study's parameters, or else one group.
        A column `method`, in any case, is added unasked. It is an error if `rep` repeats within a
        default group, or if another column divides it into groups; `[]` pools all the rows.
    interval : (lower, upper) column names, optional
        By default, the normal interval estimate ± z·se at `level`.
    df : number or column name, optional
        Degrees of freedom, for the interval estimate ± t·se in place of the normal one.
    p_value : column name, optional
        Then `power` is the share of p-values at or below 1 − `level`. It needs no `estimate`.
    level : float
    reference : str, number or dict, optional
        The method that others are compared with, on the data sets where neither failed: its name
        or code, or a column and its value, such as ``{"model": "cox"}``.
    rep : column name
        Pairs each estimate with the reference's on the same data set.

    Returns
    -------
    pandas.DataFrame
        The columns of `by`, then `measure`, `value`, `mcse`, and the group's counts of rows
        `used`, `failed` and, if the frame has a column `warning`, `warned`. A row has failed if
        one of its values is missing or not finite, unless its method never gives that value.
        The measures describe the other rows, and mislead if the failures are many.

    Examples
    --------
    >>> import pandas as pd, statclaims as sc
    >>> frame = pd.DataFrame({"t": [1.0, 2.0, 6.0, None]})
    >>> sc.performance(frame, truth=2, estimate="t").head(1)
      measure  value      mcse  used  failed
    0    bias    1.0  1.527525     3       1
    """
    value_columns = list_value_columns(estimate, se, df, p_value, interval=interval)
    frame, truth = validate_frame(frame, truth=truth, value_columns=value_columns, rep=rep)
    found = read_estimates(
        frame,
        truth=truth,
        estimate=estimate,
        se=se,
        interval=interval,
        df=df,
        level=level,
        p_value=p_value,
    )
    if reference is not None and pd.api.types.is_scalar(reference):
        method = "method" if "method" in frame else get_method_column(frame)
        reference = {method: reference} if method else reference
    names = _group_columns(frame, by, reference)
    codes, keys = group(frame, names)
    if reference is not None:
        partners = _partners(frame, keys, codes, reference, own_column(frame, rep))
    if by is None:
        cure = (
            "Name the columns that define a group in by=, as in by=['n', 'method'], or pool every "
            "row with by=[]."
        )
        check_unmixed(frame, codes, rep=rep, used=[truth, *value_columns], cure=cure)
    groups = _Groups(codes[found.rows], len(keys))
    with np.errstate(all="ignore"):
        measures = {} if estimate is None else _measures(found, groups)
        if (p := found.p_value) is not None:
            # Rounded, since 1 - 0.9 is a little under 0.1.
            measures["power"] = groups.share(p <= round(1 - level, 12), unknown=np.isnan(p))
        used = dict.fromkeys(measures, groups.n)
        if reference is not None:
            precision, pairs = _relative_precision(found, codes, partners, len(keys))
            measures["relative_precision"], used["relative_precision"] = precision, pairs
    result = keys.take(np.arange(len(keys)).repeat(len(measures))).reset_index(drop=True)
    result["measure"] = list(measures) * len(keys)
    result["value"], result["mcse"] = (
        np.ravel(x, "F") for x in zip(*measures.values(), strict=True)
    )
    result["used"] = np.ravel(list(used.values()), "F")
    sizes = groups.n if isinstance(found.rows, slice) else np.bincount(codes)
    result["failed"] = sizes.repeat(len(measures)) - result["used"]
    if (warned := _warned(frame)) is not None:
        result["warned"] = np.bincount(codes[warned], minlength=len(keys)).repeat(len(measures))
    result.attrs = {"level": level}
    return result


def _group_columns(frame: pd.DataFrame, by: Any, reference: Any) -> list[Hashable]:
    if reference is not None and not (isinstance(reference, Mapping) and reference):
        raise UsageError(
            f"reference={reference!r} must give a method's name, or a column and its value, as in "
            "reference={'model': 'cox'}."
        )
    for name in reference or ():
        column(frame, "reference", name)
    names = list(dict.fromkeys([*group_columns(frame, by), *(reference or ())]))
    if clashes := [name for name in names if name in RESULT_COLUMNS]:
        raise UsageError(f"The result needs the name {clashes[0]!r}. Rename that column of by=.")
    return names


def _warned(frame: pd.DataFrame) -> np.ndarray | None:
    if (name := own_column(frame, "warning")) not in frame:
        return None
    texts = column(frame, "warning", name)
    warned = texts.notna().to_numpy(copy=True)
    warned[warned] = texts[warned].to_numpy(object).astype(bool)  # nor is "" or False a warning
    return warned


class _Groups:
    def __init__(self, codes: np.ndarray, count: int) -> None:
        self.codes, self.n = codes, np.bincount(codes, minlength=count)

    def mean(self, x: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes, x, len(self.n)) / self.n

    def centred(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = self.mean(x)
        return mean, x - mean[self.codes]

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances, in two passes so that a large mean costs no digits."""
        mean, deviations = self.centred(x)
        return mean, self.mean(np.square(deviations, out=deviations)) * self.n / (self.n - 1)

    def average(self, x: np.ndarray) -> Measure:
        mean, variance = self.moments(x)
        return mean, np.sqrt(variance / self.n)

    def share(self, events: np.ndarray, unknown: np.ndarray) -> Measure:
        p = self.mean(np.where(unknown, np.nan, events) if unknown.any() else events)
        return p, np.sqrt(p * (1 - p) / self.n)


def _measures(found: Estimates, groups: _Groups) -> dict[str, Measure]:
    n, truth, error = groups.n, found.truth, found.estimate - found.truth
    bias, variance = groups.moments(error)
    e = np.sqrt(variance)
    measures = {
        "bias": (bias, e / np.sqrt(n)),
        "relative_bias": groups.average(error / np.where(truth == 0, np.nan, truth)),
        "empirical_se": (e, e / np.sqrt(2 * (n - 1))),
        "mse": groups.average(error**2),
    }
    if found.se is not None:
        m2, v = groups.moments(found.se**2)
        ratio = np.sqrt(m2) / e
        measures["model_se"] = np.sqrt(m2), np.sqrt(v / (4 * n * m2))
        measures["model_se_error"] = (
            100 * (ratio - 1),
            100 * ratio * np.sqrt(v / (4 * n * m2**2) + 1 / (2 * (n - 1))),
        )
    if found.interval is not None:
        (low, high), centre = found.interval, truth + bias[groups.codes]
        unknown = np.isnan(low) | np.isnan(high)
        measures["coverage"] = groups.share((low <= truth) & (truth <= high), unknown)
        measures["debiased_coverage"] = groups.share((low <= centre) & (centre <= high), unknown)
        measures["power"] = groups.share((low > 0) | (high < 0), unknown)
        measures["width"] = groups.average(high - low)
    return measures


def _partners(
    frame: pd.DataFrame, keys: pd.DataFrame, codes: np.ndarray, reference: Any, rep: str
) -> np.ndarray:
    """For each row, the position of the reference's row on the same data set, or −1."""
    is_reference = np.logical_and.reduce([keys[k].isin([v]) for k, v in reference.items()])
    if not is_reference.any():
        methods = keys[list(reference)].drop_duplicates().to_dict("records")
        raise UsageError(f"No row has reference={reference!r}. The choices are {methods[:20]}.")
    if rep not in frame:
        raise UsageError(
            f"reference= pairs estimates by the column rep={rep!r}, which the frame lacks. Name "
            f"the column that numbers the data sets, one of {list(frame)}."
        )
    conditions = group(keys, [name for name in keys if name not in reference])[0]
    if not is_unique_within(codes, frame[rep]):
        raise UsageError(
            f"rep={rep!r} repeats within a group, so estimates cannot be paired. Put every "
            "column that defines a condition in by=."
        )
    reps, distinct = pd.factorize(frame[rep], use_na_sentinel=False)
    data_sets, own = conditions[codes] * len(distinct) + reps, np.flatnonzero(is_reference[codes])
    return np.append(own, -1)[pd.Index(data_sets[own]).get_indexer(data_sets)]


def _relative_precision(
    found: Estimates, codes: np.ndarray, partners: np.ndarray, count: int
) -> tuple[Measure, np.ndarray]:
    """The measure over the pairs in which neither failed, and how many those are."""
    errors = np.full(len(codes) + 1, np.nan)  # the last stands for a missing partner
    errors[:-1][found.rows] = found.estimate - found.truth
    x, y = errors[:-1], errors[partners]
    paired = ~np.isnan(x + y)
    groups = _Groups(codes[paired], count)
    x, y = groups.centred(x[paired])[1], groups.centred(y[paired])[1]
    xx, yy, xy = groups.mean(x * x), groups.mean(y * y), groups.mean(x * y)
    ratio, unexplained = yy / xx, np.maximum(1 - (xy / xx) * (xy / yy), 0)
    return (100 * (ratio - 1), 200 * ratio * np.sqrt(unexplained / (groups.n - 1))), groups.n
