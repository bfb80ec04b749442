"""Validation of a user's frame of estimates, before measures and plots read it."""

import datetime
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from statclaims.errors import UsageError
from statclaims.studies.groups import column, own_column

_TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def list_value_columns(*names: Any, interval: Any) -> list[Any]:
    """Return the arguments that may name a column of values, with the two of `interval`."""
    limits = interval if isinstance(interval, list | tuple) else ()
    return [name for name in (*names, *limits) if name is not None and isinstance(name, Hashable)]


def validate_frame(
    frame: Any, *, truth: Any, value_columns: list[Any], rep: Any
) -> tuple[pd.DataFrame, Any]:
    """Return `frame` without its blank rows, and `truth` as a column's name or as numbers."""
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise UsageError("The frame must be a pandas DataFrame, with a row for each replication.")
    names = [name for name in value_columns if name in frame]
    is_blank = _find_blank_rows(frame, names, own_column(frame, rep))
    if isinstance(truth, pd.Series):
        truth = _align_truth(truth, frame.index, is_blank)
    if not is_blank.any():
        return frame, truth
    if pd.api.types.is_list_like(truth) and len(truth) == len(frame):
        truth = np.asarray(truth)[~is_blank]
    frame = frame[~is_blank]
    for index, (name, values) in enumerate(frame.items()):  # blank rows made floats of integers
        is_float_label = values.dtype == float and name not in names
        if is_float_label and (values.mod(1).eq(0) & values.abs().lt(2**53)).all():
            frame.isetitem(index, values.astype(np.int64).to_numpy())
    return frame, truth


def _find_blank_rows(frame: pd.DataFrame, value_columns: list[Any], rep: Any) -> np.ndarray:
    """Return a mask of the rows that are no replication. A failed one still has its labels."""
    is_blank = np.zeros(len(frame), bool)
    candidates = np.flatnonzero(_find_missing(frame[value_columns]).all(axis=1))
    if not value_columns or not candidates.size:
        return is_blank
    labels = frame.drop(columns=value_columns)
    if any(name is not None for name in frame.index.names):
        labels = labels.reset_index(allow_duplicates=True)
    if rep in labels:
        labels = labels[[rep]]
    is_blank[candidates] = _find_missing(labels.take(candidates)).all(axis=1)
    # Without any labels, an empty row cannot be told from a failed one, and counts as failed.
    has_labels = not is_blank.any() or not _find_missing(labels[~is_blank]).all()
    return is_blank & has_labels


def _find_missing(frame: pd.DataFrame) -> np.ndarray:
    """Return a mask of the cells that are null or hold only whitespace."""
    is_missing = frame.isna().to_numpy(bool, copy=True)
    for index, (_, values) in enumerate(frame.items()):
        if values.dtype.kind == "O":
            is_missing[:, index] |= values.astype(str).str.strip().eq("").to_numpy(bool)
    return is_missing


def _align_truth(truth: pd.Series, index: pd.Index, is_blank: np.ndarray) -> pd.Series:
    """Return the entry of `truth` for each label of `index`, if that is unambiguous."""
    if truth.index.equals(index):
        return truth
    labels = index[~is_blank]
    if not truth.index.is_unique or not labels.isin(truth.index).all():
        cause = "it does not have exactly one value for each of the frame's labels"
    elif not labels.is_unique and labels.names == [None] and not truth.index.isin(labels).all():
        cause = "the frame's index repeats, as it does after pd.concat"
    else:
        return truth.reindex(index)
    raise UsageError(
        f"truth= is a Series that cannot be aligned with the frame: {cause}. Name a column of the "
        "frame, or pair the rows by position with truth.to_numpy()."
    )


def read_numbers(frame: pd.DataFrame, argument: str, name: Any) -> np.ndarray:
    """Return the column `name` as floats. `argument` is the parameter that named it."""
    return convert_to_floats(column(frame, argument, name), f"{argument}={name!r}")


def convert_to_floats(values: pd.Series, description: str) -> np.ndarray:
    """Return `values` with NaN for empty cells. Dates, durations and complex numbers raise."""
    if values.dtype.kind not in "biuf":
        values = values.astype(object).mask(_find_missing(values.to_frame())[:, 0])
        for value in values.dropna():
            if isinstance(value, (*_TIME_TYPES, complex, np.complexfloating)):
                raise UsageError(
                    f"{description} must be a column of numbers, but holds {value!r}. Convert it "
                    "to real numbers, and check that a spreadsheet has not read them as dates."
                )
    try:
        return values.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"{description} must be a column of numbers: {error}. If it is from a file, give "
            "pandas that file's decimal=, thousands= or na_values=."
        ) from None
