"""Which rows of a frame belong together: those of one method in one condition."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from statclaims.errors import UsageError


def column(frame: pd.DataFrame, argument: str, name: Any) -> pd.Series:
    if not isinstance(name, Hashable) or list(frame.columns).count(name) != 1:
        raise UsageError(
            f"{argument}={name!r} must name exactly one column. The columns are {list(frame)}."
        )
    return frame[name]


def own_column(frame: pd.DataFrame, name: Any) -> Any:
    """A study's own column gives way to the user's, by taking an underscore."""
    return own_column(frame, f"{name}_") if f"{name}_" in frame else name


def group_columns(frame: pd.DataFrame, by: Any) -> list[Hashable]:
    """Those of `by`, or a study's parameters. Methods are kept apart unless `by` is empty."""
    parameters = [name for name in frame.attrs.get("parameters", []) if name in frame]
    names = parameters if by is None else list(by) if pd.api.types.is_list_like(by) else [by]
    if (names or by is None) and (method := get_method_column(frame)) and method not in names:
        names = [*names, method]
    for name in names:
        column(frame, "by", name)
    return list(dict.fromkeys(names))


def get_method_column(frame: pd.DataFrame) -> str | None:
    """Return the name of the column `method`, in any case, unless it is a simulator's output."""
    matches = (name for name in frame if str(name).strip().casefold() == "method")
    method = "method" if "method" in frame else next(matches, None)
    parameters, rep = frame.attrs.get("parameters", [method]), own_column(frame, "rep")
    if method is None or method in parameters or not {*parameters, rep} <= set(frame):
        return method
    return None if is_unique_within(group(frame, parameters)[0], frame[rep]) else method


def group(frame: pd.DataFrame, names: list[Hashable]) -> tuple[np.ndarray, pd.DataFrame]:
    """Each row's group, numbered in order of appearance, and each group's values of `names`."""
    if not names:
        return np.zeros(len(frame), np.intp), pd.DataFrame(index=range(1))
    codes = frame.groupby(names, sort=False, dropna=False, observed=True).ngroup().to_numpy()
    firsts = np.empty(codes.max() + 1, np.intp)
    firsts[codes] = np.arange(len(codes))  # any of its rows will do
    return codes, frame[names].take(firsts).reset_index(drop=True)


def check_unmixed(
    frame: pd.DataFrame, codes: np.ndarray, *, rep: Any, used: list[Any], cure: str
) -> None:
    """Raise if the default groups mix conditions or methods, or have a column that divides them.

    `codes` numbers each row's group, and `used` names the columns of estimates.
    """
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    rep, parameters = own_column(frame, rep), frame.attrs.get("parameters")
    if rep in frame and not is_unique_within(codes, column(frame, "rep", rep)):
        raise UsageError(f"The rows mix conditions or methods: values of {rep!r} repeat. {cure}")
    if rep in frame and parameters is not None:  # a study's other columns are outputs
        return
    if lost := [name for name in parameters or () if name not in frame]:
        raise UsageError(f"The rows have lost the study's parameter {lost[0]!r}. {cure}")
    ignored = [*used, *(own_column(frame, name) for name in ("error", "warning", "seconds"))]
    for name, values in frame.items():
        is_ignored = any(isinstance(other, Hashable) and other == name for other in ignored)
        if not is_ignored and _divides_groups(codes, values):
            raise UsageError(f"Rows with different values of {name!r} would be pooled. {cure}")


def _divides_groups(codes: np.ndarray, values: pd.Series) -> bool:
    """Return whether `values` vary within a group and recur there, as a condition's labels do."""
    is_text = values.dtype.kind == "O"
    if not is_text:  # a numeric output is missing where a fit failed
        codes, values = codes[values.notna()], values.dropna()
    counts = pd.Series(_cells(codes, values)).value_counts(sort=False)
    # Some values of a rounded output recur too, but its extreme ones do not.
    recur = 2 * len(counts) <= len(values) if is_text else counts.min() > 1
    return bool(recur and len(counts) > len(pd.unique(codes)))


def _cells(codes: np.ndarray, values: pd.Series) -> np.ndarray:
    """A number for each pair of a group and a value."""
    hashable = values.astype(str) if values.dtype == object else values
    own, distinct = pd.factorize(hashable, use_na_sentinel=False)
    return codes * len(distinct) + own


def is_unique_within(codes: np.ndarray, values: pd.Series) -> bool:
    return bool(pd.Index(_cells(codes, values)).is_unique)
